package dev.attention4j.cli.bench;

import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;

/** The sizes of a problem. */
public record Shape(int batch, int heads, int length, int headSize, int kvHeads, int kvLength) {
    public Shape {
        if (batch < 1 || heads < 1 || length < 1 || headSize < 1 || kvHeads < 1 || kvLength < 1) {
            throw new IllegalArgumentException("every size must be positive");
        }
    }

    public static Shape of(int batch, int heads, int length, int headSize) {
        return new Shape(batch, heads, length, headSize, heads, length);
    }

    public Shape withBatch(int n) {
        return new Shape(n, heads, length, headSize, kvHeads, kvLength);
    }

    /** Changes the key heads too, if they were as many. */
    public Shape withHeads(int n) {
        return new Shape(batch, n, length, headSize, kvHeads == heads ? n : kvHeads, kvLength);
    }

    /** Changes the keys too, if they were as many. */
    public Shape withLength(int n) {
        return new Shape(batch, heads, n, headSize, kvHeads, kvLength == length ? n : kvLength);
    }

    public Shape withHeadSize(int n) {
        return new Shape(batch, heads, length, n, kvHeads, kvLength);
    }

    public Shape withKvHeads(int n) {
        return new Shape(batch, heads, length, headSize, n, kvLength);
    }

    public Shape withKvLength(int n) {
        return new Shape(batch, heads, length, headSize, kvHeads, n);
    }

    Row row() {
        return Row.EMPTY
                .with(Field.BATCH, batch)
                .with(Field.HEADS, heads)
                .with(Field.KV_HEADS, kvHeads)
                .with(Field.LENGTH, length)
                .with(Field.KV_LENGTH, kvLength)
                .with(Field.HEAD_SIZE, headSize);
    }

    double scores() {
        return (double) batch * heads * length * kvLength;
    }

    @Override
    public String toString() {
        return batch + "x" + heads + "x" + length + "x" + headSize
                + (kvHeads == heads ? "" : " kv-heads=" + kvHeads)
                + (kvLength == length ? "" : " kv-length=" + kvLength);
    }
}
