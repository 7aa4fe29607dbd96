package dev.attention4j.internal.base;

/** The indices from {@code from} up to, but without, {@code to}. */
public record Range(long from, long to) {
    public static final Range ALL = new Range(0, Long.MAX_VALUE);

    /** Returns the part of this range that lies below {@code size} and not below 0; it may be empty. */
    public Range within(long size) {
        long first = Math.clamp(from, 0, size);
        return new Range(first, Math.clamp(to, first, size));
    }

    public long length() {
        return to - from;
    }

    public boolean isEmpty() {
        return to <= from;
    }
}
