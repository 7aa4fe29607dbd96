package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * The layout of a kernel's parameter block, which holds all that may change from call to call: a header, a record for
 * each sequence, and a list of work. A 64-bit value takes two ints, the low one first.
 *
 * <p>Tensors are addressed by row number. All that are shaped like q share one numbering, and k and v another.
 */
public final class LaunchBlock {
    /** Two flags, which the first and the second kernel that use the block set, to prove that they ran. */
    public static final int RECEIPTS = 0;
    /** The number of work items, at least 1. An item is a sequence and its first query or key. */
    public static final int ITEMS = 2;
    /** Where the work items start. */
    public static final int WORK = 3;

    public static final int SEQUENCES = 4;
    public static final int SPLITS = 5;
    /** The rows from one head to the next. */
    public static final int QUERY_HEAD_ROWS = 6;

    public static final int KEY_HEAD_ROWS = 7;
    public static final int PAGE_ROWS = 8;
    /** The steps in a table of the mask's summary, by batch, head, query block and key block. */
    public static final int MASK_STRIDES = 9;

    /** Where the summary's bits start. */
    public static final int MASK_BITS = 13;

    /** The steps in the bias, by batch, head, query and key; 0 where it is broadcast. */
    public static final int BIAS_STRIDES = 14;
    /** The batch, the heads and the longest lengths, or the bias's own size where that is larger. */
    public static final int EXTENT = 18;
    /** Dropout's mixed seed, and then the indices of the first batch, head and query; 64 bits each. */
    public static final int DROPOUT = 22;

    /** Added to every page number, so that the layers of a cache can share one pool and one table. */
    public static final int FIRST_PAGE = 30;

    /** As {@link #PAGE_ROWS}, for the source of a copy; 0 if that has no pages. */
    public static final int SOURCE_PAGE_ROWS = 31;

    /** Where the directory of the summary's regions starts, if it has one. */
    public static final int DIRECTORY = 32;

    /** The steps in that, by batch, head, query region and key region. */
    public static final int DIRECTORY_STRIDES = 33;

    /** The least hash with which dropout keeps a weight. */
    public static final int DROP_BELOW = 37;

    public static final int HEADER = 38;

    /** The row of a sequence's first query in head 0. */
    public static final int QUERY_ROW = 0;

    public static final int QUERIES = 1;
    /** The row of its first key in head 0, or with pages its first entry in the page table. */
    public static final int KEY_ROW = 2;

    public static final int KEYS = 3;
    /** Query {@code i} sees the keys from {@code i + LOWEST} to {@code i + HIGHEST}. */
    public static final int LOWEST = 4;

    public static final int HIGHEST = 5;
    /** The position of its first query among its keys: the remainder, and then the quotient, by {@link #OFFSET_UNIT}. */
    public static final int OFFSET = 6;

    public static final int OFFSET_UNIT = 1 << 30;

    /** Where the slope of its head 0 lies among the {@link Numbers}. */
    public static final int SLOPES = 8;

    public static final int SEQUENCE_INTS = 9;
    public static final int ITEM_INTS = 2;

    private final IntArray block;

    LaunchBlock(IntArray block) {
        this.block = block;
    }

    /** Returns where a sequence's record starts. */
    public static int sequence(int batch) {
        return HEADER + batch * SEQUENCE_INTS;
    }

    /** Leaves a kernel's receipt. TornadoVM only logs a launch that fails. */
    void sign(int receipt, int globalThread) {
        if (globalThread == 0) {
            block.set(RECEIPTS + receipt, 1);
        }
    }

    int get(int at) {
        return block.get(at);
    }

    long getLong(int at) {
        return (get(at) & 0xFFFFFFFFL) | ((long) get(at + 1) << 32);
    }
}
