package dev.attention4j.internal.engine;

/** A copy of some consecutive rows of one page, in every head, to rows that are apart from them. */
public record RowCopy(int fromPage, int fromRow, int toPage, int toRow, int rows) {}
