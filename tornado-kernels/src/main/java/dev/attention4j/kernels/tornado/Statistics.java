package dev.attention4j.kernels.tornado;

/** What backward knows of each query row. The maximum and the sum stay apart, since lse can lose the sum. */
public final class Statistics {
    public static final int FLOATS = 3;

    static final int MAXIMUM = 0;
    /** One over the sum, or 0 for a row that sees nothing. */
    static final int SHARE = 1;
    /** The dot product of out and dout, less dlse. Backward finds it, and forward the others. */
    static final int DELTA = 2;

    private Statistics() {}
}
