package dev.attention4j.internal.cuda.sim;

import java.util.Arrays;

/** A vector clock: for each warp of a block, the latest of its moments that is known to lie in the past. */
final class Clock {
    static final int WARPS = 32;

    private final int[] moments = new int[WARPS];

    int of(int warp) {
        return moments[warp];
    }

    void tick(int warp) {
        moments[warp]++;
    }

    void learn(Clock other) {
        Arrays.setAll(moments, warp -> Math.max(moments[warp], other.moments[warp]));
    }
}
