package dev.attention4j.kernels.ptx;

/**
 * Hopper's instructions for four warps in a row, which must all issue them alike. Their matrix products have 64 rows, 16
 * for each warp, and run in the background: a product's registers are out of bounds until it has been awaited.
 */
public record Warpgroup(Ptx ptx) {
    public static final int WARPS = 4;
    public static final int THREADS = WARPS * Ptx.WARP;
    public static final int ROWS = WARPS * Fragment.SIZE;

    public Warpgroup {
        ptx.require(PtxTarget.SM_90A);
    }

    /** Gives all but this many of each thread's registers back to the block. */
    public void shrinkTo(int registers) {
        ptx.emit("setmaxnreg.dec.sync.aligned.u32", registers);
    }

    /** Waits until each thread can have this many registers. */
    public void growTo(int registers) {
        ptx.emit("setmaxnreg.inc.sync.aligned.u32", registers);
    }

    /** Starts the steps of one product, after all that this thread has done to their registers. */
    public void startProduct(Runnable steps) {
        ptx.emit("wgmma.fence.sync.aligned");
        steps.run();
        ptx.emit("wgmma.commit_group.sync.aligned");
    }

    /** Waits until all but the {@code newest} products are done. */
    public void awaitProducts(int newest) {
        ptx.emit("wgmma.wait_group.sync.aligned", newest);
    }

    /**
     * Keeps the assembler from moving what follows up past the work before, as it likes to do with a wait. The
     * instruction itself only counts an event for a profiler.
     */
    public void keepOrder() {
        ptx.emit("pmevent", 0);
    }

    /** One step of 16 along the summed axis, which replaces the sums unless it {@code adds} to them. */
    public void multiply(Element type, F32[] sums, Fragment left, Descriptor right, boolean adds) {
        String parts = Ptx.vector(left.first(), left.second(), left.third(), left.fourth());
        ptx.emit(opcode(type, sums), Ptx.vector(sums), parts, right.bits(), scales(adds), right.transposeFlag());
    }

    /** The same, with a left factor in shared memory. */
    public void multiply(Element type, F32[] sums, Descriptor left, Descriptor right, boolean adds) {
        String flags = left.transposeFlag() + ", " + right.transposeFlag();
        ptx.emit(opcode(type, sums), Ptx.vector(sums), left.bits(), right.bits(), scales(adds), flags);
    }

    private static String opcode(Element type, F32[] sums) {
        return "wgmma.mma_async.sync.aligned.m64n%sk16.f32.%2$s.%2$s".formatted(2 * sums.length, type.suffix);
    }

    /** The factors of the old sums, the left and the right. */
    private static String scales(boolean adds) {
        return (adds ? 1 : 0) + ", 1, 1";
    }
}
