package dev.attention4j.kernels.tile;

import java.util.List;
import java.util.stream.IntStream;

/** The columns of a result that one kernel computes. A thread has no registers for more than 256. */
public record Slice(int first, int columns) {
    public static final Slice NONE = new Slice(0, 0);

    public static final int WIDEST = 256;

    /** Cuts columns into the fewest slices, of about equal width. */
    public static List<Slice> cover(int columns) {
        return cover(columns, WIDEST);
    }

    /** The same, with another limit. */
    public static List<Slice> cover(int columns, int widest) {
        int width = Accumulator.padded(Math.ceilDiv(columns, Math.ceilDiv(columns, widest)));
        return IntStream.iterate(0, first -> first < columns, first -> first + width)
                .mapToObj(first -> new Slice(first, Math.min(width, columns - first)))
                .toList();
    }

    public boolean exists() {
        return columns > 0;
    }
}
