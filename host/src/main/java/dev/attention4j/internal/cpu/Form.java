package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.internal.problem.Problem;

/** How a strip of query rows lies in vectors, and so how it is multiplied with a tile of keys or values. */
enum Form {
    /** A line of rows, stored transposed: vectors run along the rows. For training and prefill. */
    WIDE {
        @Override
        int width() {
            return KERNELS.line();
        }

        @Override
        Matrix allocate(int size) {
            return new Matrix(Matrix.padded(width(), size).values, 0, width(), size, 1, width());
        }

        @Override
        void pack(Matrix rows, Matrix strip, Transposer transposer) {
            transposer.toLanes(rows.values, strip.values, width(), rows.rowStep);
        }

        @Override
        void unpack(Matrix strip, Matrix rows, Transposer transposer) {
            transposer.toRows(strip.values, rows.values, width(), rows.rowStep);
        }

        @Override
        void multiply(Matrix strip, Matrix keys, Lines products) {
            KERNELS.multiply(keys, strip.transposed(), products.byKey());
        }

        @Override
        void accumulate(Lines weights, Matrix values, Matrix strip) {
            KERNELS.multiplyAdd(values.transposed(), weights.byKey(), strip.transposed());
        }

        @Override
        void scale(Matrix strip, float[] factors) {
            KERNELS.scale(strip.values, factors);
        }
    },

    /** Four rows, stored as they come: vectors run along the head size. For decode, whose rows cannot fill a line. */
    NARROW {
        @Override
        int width() {
            return Kernels.DOT_ROWS;
        }

        @Override
        Matrix allocate(int size) {
            return Matrix.padded(width(), size);
        }

        @Override
        void pack(Matrix rows, Matrix strip, Transposer transposer) {
            System.arraycopy(rows.values, 0, strip.values, 0, strip.values.length);
        }

        @Override
        void unpack(Matrix strip, Matrix rows, Transposer transposer) {
            System.arraycopy(strip.values, 0, rows.values, 0, strip.values.length);
        }

        @Override
        void multiply(Matrix strip, Matrix keys, Lines products) {
            KERNELS.dots(keys, strip, products.values());
        }

        @Override
        void accumulate(Lines weights, Matrix values, Matrix strip) {
            KERNELS.multiplyAdd(weights.byKey().transposed(), values, strip);
        }

        @Override
        void scale(Matrix strip, float[] factors) {
            for (int row = 0; row < width(); row++) {
                if (factors[row] != 1) {
                    strip.setRow(row, strip, row, factors[row]);
                }
            }
        }
    };

    /** Returns a sequence's form. It depends on nothing else in the batch, and is the same forward and backward. */
    static Form of(Problem problem, int batch) {
        return suiting(problem, problem.sequence(batch).queryLength());
    }

    /** Returns the form of the sequence with the most queries. */
    static Form widest(Problem problem) {
        return suiting(problem, problem.longestQuery());
    }

    /** The forms sum in different orders, so for batch-invariant bits all take that of a single query. */
    private static Form suiting(Problem problem, long queries) {
        long rows = (problem.settings().batchInvariant() ? 1 : queries) * problem.group();
        return rows <= KERNELS.line() / 2 ? NARROW : WIDE;
    }

    /** Returns the rows in a strip. */
    abstract int width();

    /** Allocates {@code size} zeros for each row of a strip. */
    abstract Matrix allocate(int size);

    /** Lays out a strip from {@linkplain Matrix#padded padded} rows. */
    abstract void pack(Matrix rows, Matrix strip, Transposer transposer);

    abstract void unpack(Matrix strip, Matrix rows, Transposer transposer);

    /** Computes the dot product of each row of the strip with each key. */
    abstract void multiply(Matrix strip, Matrix keys, Lines products);

    /** Adds to each row of the strip its weighted sum of the values. */
    abstract void accumulate(Lines weights, Matrix values, Matrix strip);

    abstract void scale(Matrix strip, float[] factors);
}
