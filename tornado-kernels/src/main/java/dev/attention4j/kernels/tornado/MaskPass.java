package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * Summarises a boolean mask into blocks of 64 x 64. The mask comes in strips of 64 queries, as many at a time as fit a
 * buffer, so it may have any size. Each block has its own place for bits, after those of the hidden and the full block.
 */
public final class MaskPass {
    public static final int THREADS = Visibility.BLOCK;

    /** The pass has a parameter block of its own, which starts like a {@link LaunchBlock}. */
    public static final int FIRST_STRIP = 2;

    public static final int QUERIES = 3;
    public static final int KEYS = 4;
    /** Where the summary's bits start. */
    public static final int BITS = 5;

    public static final int PARAMETERS = 6;

    private static final int BLOCK = Visibility.BLOCK;

    private MaskPass() {}

    /** The grid has a work group for each block of the strips, and a thread owns one query's 64 bits. */
    public static void summarize(KernelContext context, IntArray parameters, ByteArray strips, IntArray summary) {
        int[] counts = context.allocateIntLocalArray(THREADS);
        int thread = context.localIdx;
        int group = context.groupIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        int queries = launch.get(QUERIES);
        int keys = launch.get(KEYS);
        int across = (keys + BLOCK - 1) / BLOCK;
        int strip = group / across;
        int firstQuery = (launch.get(FIRST_STRIP) + strip) % ((queries + BLOCK - 1) / BLOCK) * BLOCK;
        int row = (strip * Math.min(queries, BLOCK) + Math.min(thread, queries - 1 - firstQuery)) * keys;
        int block = launch.get(FIRST_STRIP) * across + group;
        int bits = launch.get(BITS) + thread;
        int count = 0;
        for (int half = 0; half < 2; half++) {
            int word = 0;
            // From the top bit down: TornadoVM 6 negates a shift by 31, which C leaves undefined.
            for (int bit = 1; bit <= Integer.SIZE; bit++) {
                int key = Math.min(group % across * BLOCK + (half + 1) * Integer.SIZE - bit, keys - 1);
                int shown = strips.get(row + key) == 0 ? 0 : 1;
                word = word << 1 | shown;
                count += shown;
            }
            summary.set(bits + (Visibility.PARTIAL + block) * Visibility.BLOCK_WORDS + half * BLOCK, word);
            if (block == 0) {
                summary.set(bits + Visibility.HIDDEN * Visibility.BLOCK_WORDS + half * BLOCK, 0);
                summary.set(bits + Visibility.FULL * Visibility.BLOCK_WORDS + half * BLOCK, -1);
            }
        }
        counts[thread] = count;
        context.localBarrier();
        if (thread == 0) {
            for (int other = 1; other < THREADS; other++) {
                count += counts[other];
            }
            int entry = count == BLOCK * BLOCK ? Visibility.FULL : Visibility.PARTIAL + block;
            summary.set(block, Math.min(count, 1) * entry);
        }
        launch.sign(0, group | thread);
    }
}
