package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.internal.problem.Dropout;

/** The {@link Kernels} that change from scalar to vector form one by one. */
enum Routine {
    PRODUCTS,
    DOTS,
    EXPONENTIATE,
    MAXIMIZE,
    INTERLEAVE,
    DEINTERLEAVE,
    SCALE,
    SCALE_BY_KEY,
    HIDE,
    BFLOAT16,
    INT8,
    FLOAT8,
    CHAIN,
    BIAS,
    DROP,
    SOFTMAX_GRADIENT;

    /**
     * HotSpot compiles after 600 calls and 15,000 turns of a loop, so loops of this length get there with least work.
     */
    static final int TURNS = 32;

    @SuppressWarnings("EnumOrdinal") // Never stored.
    int bit() {
        return 1 << ordinal();
    }

    /** Returns a call on a little data that takes every branch. */
    Runnable exercise(Kernels kernels) {
        int line = KERNELS.line();
        Lines scores = Lines.allocate(TURNS);
        Lines half = Lines.of(scores.values(), TURNS / 2, line);
        float[] zeros = new float[scores.end()];
        int[] bits = new int[line];
        short[] halves = new short[scores.end()];
        Matrix rows = Matrix.padded(Kernels.DOT_ROWS, 8 * line);
        byte[] codes = new byte[halves.length + line];
        long[] rowKeys = new long[line];
        var dropout = new Dropout(0.5, 0);
        return switch (this) {
            case PRODUCTS -> products(kernels, scores.byKey());
            case DOTS -> () -> kernels.dots(rows, rows, zeros);
            case EXPONENTIATE -> () -> kernels.exponentiate(half, scores.values(), zeros);
            case MAXIMIZE -> () -> kernels.maximize(half, zeros);
            case INTERLEAVE -> () -> kernels.interleave(zeros, scores.values(), zeros.length);
            case DEINTERLEAVE -> () -> kernels.deinterleave(zeros, scores.values(), zeros.length);
            case SCALE -> () -> kernels.scale(zeros, zeros);
            case SCALE_BY_KEY -> () -> kernels.scaleByKey(half, zeros, 0);
            case HIDE -> () -> kernels.hide(half, 0, bits);
            case BFLOAT16 -> () -> kernels.widenBfloat16(halves, zeros, halves.length);
            case INT8 -> () -> kernels.widenInt8(codes, zeros, halves.length);
            case FLOAT8 -> () -> kernels.widenFloat8(codes, halves, halves.length);
            case CHAIN -> () -> kernels.chain(half, zeros);
            case BIAS -> () -> kernels.addBias(half, zeros);
            case DROP -> () -> kernels.drop(half, dropout, rowKeys, 0);
            case SOFTMAX_GRADIENT -> () -> kernels.softmaxGradient(half, zeros, zeros);
        };
    }

    /** Has a block of each height, with a's rows contiguous and its columns in turn. */
    private static Runnable products(Kernels kernels, Matrix b) {
        int rows = kernels.blockRows() + 4 + 1;
        Matrix[] layouts = {
            Matrix.padded(rows, TURNS), Matrix.padded(TURNS, rows).transposed()
        };
        Matrix c = Matrix.padded(rows, b.columns);
        int[] turn = {0};
        return () -> kernels.multiplyAdd(layouts[turn[0]++ & 1], b, c);
    }
}
