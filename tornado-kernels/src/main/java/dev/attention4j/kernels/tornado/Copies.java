package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** Kernels that only move elements. */
public final class Copies {
    public static final int THREADS = 64;

    /** In the block of {@link #copyRows}, the rows from one head, and from one page, to the next. */
    public static final int HEAD_ROWS = LaunchBlock.K;

    public static final int PAGE_ROWS = HEAD_ROWS + 1;
    public static final int SOURCE_HEAD_ROWS = HEAD_ROWS + 2;
    public static final int SOURCE_PAGE_ROWS = HEAD_ROWS + 3;
    /** 1 if each row has a scale that moves with it, or else 0. */
    public static final int SCALES = HEAD_ROWS + 4;

    private Copies() {}

    /**
     * Copies keys and values into a paged cache, from new tokens or from the cache itself. The grid has a work group for
     * each work item and each key head. Here an item is a source row, or -1 for none, and a target row.
     */
    @SuppressWarnings("ShortCircuitBoolean") // One branch, not three nested ones.
    public static void copyRows(
            KernelContext context,
            Spec spec,
            IntArray parameters,
            FloatArray fromK,
            ShortArray fromK16,
            ByteArray fromK8,
            FloatArray fromV,
            ShortArray fromV16,
            ByteArray fromV8,
            FloatArray k,
            ShortArray k16,
            ByteArray k8,
            FloatArray v,
            ShortArray v16,
            ByteArray v8) {
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        Work work = new Work(launch, group);
        int from = work.batch + work.head * launch.get(SOURCE_HEAD_ROWS);
        int to = work.first + work.head * launch.get(HEAD_ROWS);
        from += launch.get(LaunchBlock.FIRST_PAGE) * launch.get(SOURCE_PAGE_ROWS);
        to += launch.get(LaunchBlock.FIRST_PAGE) * launch.get(PAGE_ROWS);
        if (work.batch >= 0) {
            copyRow(spec, spec.headSize, fromK, fromK16, fromK8, from, k, k16, k8, to, thread);
            copyRow(spec, spec.valueSize, fromV, fromV16, fromV8, from, v, v16, v8, to, thread);
        }
        if (spec.hasScales & (work.batch >= 0) & (thread < launch.get(SCALES))) {
            k.set(to, fromK.get(from));
            v.set(to, fromV.get(from));
        }
        launch.sign(0, group | thread);
    }

    /** Changes entries of a page table. The grid has a thread for each work item, here a page and its place. */
    @SuppressWarnings("ShortCircuitBoolean") // One branch, not two nested ones.
    public static void remap(KernelContext context, IntArray parameters, IntArray pages) {
        int thread = context.globalIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        Work work = new Work(launch, thread);
        if ((work.head == 0) & (work.batch >= 0)) {
            pages.set(work.first, work.batch);
        }
        launch.sign(0, thread);
    }

    /** Changes nothing that matters: a task graph that only transfers arrays must still have a task. */
    public static void idle(IntArray scratch) {
        scratch.set(0, scratch.get(0) ^ 1);
    }

    /**
     * Leaves the receipt only if the compiler finds a local array's elements from within a helper, as all tiled kernels
     * need. If not, it scales the index twice, which stays within this array. The grid has one thread.
     */
    public static void probeInlining(KernelContext context, IntArray parameters) {
        float[] memory = context.allocateFloatLocalArray(THREADS);
        int thread = context.localIdx;
        memory[thread + 1] = 0;
        context.localBarrier();
        Vec8 vector = new Vec8();
        vector.x1 = 1;
        vector.store(memory, thread, 0);
        context.localBarrier();
        parameters.set(LaunchBlock.RECEIPTS, (int) memory[thread + 1]);
    }

    private static void copyRow(
            Spec spec,
            int size,
            FloatArray source,
            ShortArray source16,
            ByteArray source8,
            int from,
            FloatArray target,
            ShortArray target16,
            ByteArray target8,
            int to,
            int thread) {
        for (int column = thread; column < size; column += THREADS) {
            if (spec.keyType == Spec.FLOAT32) {
                target.set(to * size + column, source.get(from * size + column));
            } else if (spec.keyType == Spec.BYTES) {
                target8.set(to * size + column, source8.get(from * size + column));
            } else {
                target16.set(to * size + column, source16.get(from * size + column));
            }
        }
    }
}
