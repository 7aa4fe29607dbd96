package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.NamedBarrier;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Warpgroup;

/** What the named barriers of a block are for. */
enum NamedBarriers {
    /** A warpgroup has started its products, and the next may. */
    TURN(1, 2 * Warpgroup.WARPS),
    /** A warpgroup has written its dS for the other to read. */
    POOLED(5, 2 * Warpgroup.WARPS),
    /** A warpgroup has read both warpgroups' dS. */
    POOL_READ(7, 2 * Warpgroup.WARPS),
    /** The warp that feeds a job is near its end, and the next job may be drawn. */
    JOB_ENDING(9, 2);

    private final int firstName;
    private final int warps;

    NamedBarriers(int firstName, int warps) {
        this.firstName = firstName;
        this.warps = warps;
    }

    NamedBarrier of(I32 warpgroup) {
        return new NamedBarrier(warpgroup.plus(firstName), warps);
    }

    NamedBarrier in(Ptx ptx) {
        return of(ptx.of(0));
    }
}
