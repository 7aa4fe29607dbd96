package dev.attention4j.internal.reference;

/**
 * One row of an output as it is summed. Beside each sum it keeps the squares of the terms' sizes, which say how far
 * rounding the terms can move it.
 */
final class Sums {
    final double[] values;
    final double[] squares;
    private final Precision precision;

    Sums(int length, Precision precision) {
        this.values = new double[length];
        this.squares = new double[length];
        this.precision = precision;
    }

    /** Adds a multiple of a row. The size is that of the factor before anything in it cancelled. */
    void add(double factor, double size, float[] row) {
        if (precision.isExact()) {
            for (int d = 0; d < row.length; d++) {
                values[d] += factor * row[d];
                squares[d] += size * size * row[d] * row[d];
            }
        } else {
            for (int d = 0; d < row.length; d++) {
                values[d] = (float) (values[d] + factor * row[d]);
            }
        }
    }

    void addAt(int index, double term, double size) {
        values[index] = precision.result(values[index] + term);
        squares[index] += size * size;
    }

    Sums plus(Sums other) {
        for (int d = 0; d < values.length; d++) {
            addAt(d, other.values[d], Math.sqrt(other.squares[d]));
        }
        return this;
    }
}
