package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * The layout of a kernel's parameter block, which holds all that may change from call to call: a header, a record for
 * each sequence, and a list of work. A 64-bit value takes two ints, the low one first.
 *
 * <p>A tensor's layout is four ints: where it starts in its array, and its strides by batch or page, by head and by row.
 */
public final class LaunchBlock {
    /** Two counts, which the first and the second kernel that use the block raise, to prove that they ran. */
    public static final int RECEIPTS = 0;
    /** The number of work items, at least 1. An item is a sequence and its first query or key. */
    public static final int ITEMS = 2;
    /** Where the work items start. */
    public static final int WORK = 3;

    public static final int SEQUENCES = 4;
    /** The partial results that a second kernel merges: splits of the keys, or copies of the tables' gradient. */
    public static final int SPLITS = 5;
    /** The query heads, and how many of them share a key head. */
    public static final int HEADS = 6;

    public static final int GROUP = 7;
    /** The least hash with which dropout keeps a weight. */
    public static final int DROP_BELOW = 8;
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

    /** Added to a number from the array of lengths, to give the most keys that a sequence has. */
    public static final int LENGTH_ADDEND = 31;

    /** Where the directory of the summary's regions starts, if it has one. */
    public static final int DIRECTORY = 32;

    /** The steps in that, by batch, head, query region and key region. */
    public static final int DIRECTORY_STRIDES = 33;

    /** Where a score program's float tables start among the {@link Numbers}. */
    public static final int FLOAT_TABLES = 37;

    /** The length of the tables' gradient. */
    public static final int TRAINED = 38;

    /** The layouts of the tensors. */
    public static final int Q = 39;

    public static final int K = Q + 4;
    public static final int V = K + 4;
    public static final int K_SCALE = V + 4;
    public static final int V_SCALE = K_SCALE + 4;
    public static final int OUT = V_SCALE + 4;
    public static final int LSE = OUT + 4;
    public static final int STATISTICS = LSE + 4;
    public static final int DOUT = STATISTICS + 4;
    public static final int DLSE = DOUT + 4;
    public static final int DQ = DLSE + 4;
    public static final int DK = DQ + 4;
    public static final int DV = DK + 4;

    public static final int HEADER = DV + 4;

    /** The index of a sequence's first query. */
    public static final int QUERY_START = 0;

    public static final int QUERIES = 1;
    /** The index of its first key, or with pages its first entry in the page table. */
    public static final int KEY_START = 2;

    public static final int KEYS = 3;
    /** Query {@code i} sees the keys from {@code i + LOWEST} to {@code i + HIGHEST}. */
    public static final int LOWEST = 4;

    public static final int HIGHEST = 5;
    /** The position of its first query among its keys: the remainder, and then the quotient, by {@link #OFFSET_UNIT}. */
    public static final int OFFSET = 6;

    public static final int OFFSET_UNIT = 1 << 30;

    /** Where the slope of its head 0 lies among the {@link Numbers}. */
    public static final int SLOPES = 8;

    /** Its index along the first axis of the tensors. */
    public static final int OUTER = 9;

    /** Its place in the array of lengths. */
    public static final int LENGTH_AT = 10;

    public static final int SEQUENCE_INTS = 11;
    public static final int ITEM_INTS = 2;

    private static final int LARGEST_COUNT = (1 << 30) - 1;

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
            block.set(RECEIPTS + receipt, (block.get(RECEIPTS + receipt) & LARGEST_COUNT) + 1);
        }
    }

    int get(int at) {
        return block.get(at);
    }

    long getLong(int at) {
        return (get(at) & 0xFFFFFFFFL) | ((long) get(at + 1) << 32);
    }
}
