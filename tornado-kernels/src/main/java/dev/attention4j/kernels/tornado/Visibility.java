package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Which keys one head's queries see, by the lengths, the band and the mask's summary: for ranges, tiles and pairs. */
final class Visibility {
    /** The coverage of a tile. A summary's table uses the first two as well. */
    static final int HIDDEN = 0;

    static final int FULL = 1;
    static final int PARTIAL = 2;
    /** The queries, and the keys, in a block of a summary. */
    static final int BLOCK = 64;

    static final int BLOCK_WORDS = 2 * BLOCK;

    private final int queries;
    private final int keys;
    private final int lowest;
    private final int highest;
    private final boolean hasMask;
    private final IntArray summary;
    private final int table;
    private final int queryStride;
    private final int keyStride;
    private final int bits;

    Visibility(Spec spec, LaunchBlock launch, IntArray summary, int batch, int head) {
        this.summary = summary;
        int record = LaunchBlock.sequence(batch);
        queries = launch.get(record + LaunchBlock.QUERIES);
        keys = launch.get(record + LaunchBlock.KEYS);
        lowest = launch.get(record + LaunchBlock.LOWEST);
        highest = launch.get(record + LaunchBlock.HIGHEST);
        hasMask = spec.hasMask;
        table = batch * launch.get(LaunchBlock.MASK_STRIDES) + head * launch.get(LaunchBlock.MASK_STRIDES + 1);
        queryStride = launch.get(LaunchBlock.MASK_STRIDES + 2);
        keyStride = launch.get(LaunchBlock.MASK_STRIDES + 3);
        bits = launch.get(LaunchBlock.MASK_BITS);
    }

    /** Returns the start of the first tile of keys that the band leaves to the queries from this one on. */
    int firstKey(int query, int tileKeys) {
        return Math.max(query + lowest, 0) & -tileKeys;
    }

    /** Returns the end of the keys that the band leaves to the queries before this one. */
    int endKey(int endQuery) {
        return Math.min(Math.min(endQuery, queries) + highest, keys);
    }

    int firstQuery(int key, int tileQueries) {
        return Math.max(key - highest, 0) & -tileQueries;
    }

    int endQuery(int endKey) {
        return Math.min(Math.min(endKey, keys) - lowest, queries);
    }

    /** Returns the coverage of an aligned tile. One that reaches past the sequence's end is never full. */
    int coverage(int firstQuery, int tileQueries, int firstKey, int tileKeys) {
        int lastQuery = firstQuery + tileQueries - 1;
        int lastKey = firstKey + tileKeys - 1;
        // Each of these is the least of several margins, which keeps the control flow flat.
        int some = Math.min(
                Math.min(queries - 1 - firstQuery, lastKey - (firstQuery + lowest)),
                endKey(lastQuery + 1) - 1 - firstKey);
        int all = Math.min(margin(lastQuery, firstKey), margin(firstQuery, lastKey));
        if (hasMask) {
            int across = (tileKeys + BLOCK - 1) / BLOCK;
            int blocks = (tileQueries + BLOCK - 1) / BLOCK * across;
            int largest = HIDDEN;
            int smallest = PARTIAL;
            for (int block = 0; block < blocks; block++) {
                int entry = entry(firstQuery + block / across * BLOCK, firstKey + block % across * BLOCK);
                largest = Math.max(largest, entry);
                smallest = Math.min(smallest, entry);
            }
            some = Math.min(some, largest - FULL);
            all = Math.min(all, Math.min(smallest - FULL, FULL - largest));
        }
        return (some < 0 ? 0 : 1) * (all < 0 ? PARTIAL : FULL);
    }

    boolean sees(int query, int key) {
        int margin = margin(query, key);
        if (hasMask) {
            int at = bits + entry(query, key) * BLOCK_WORDS + (key & 32) * 2 + (query & (BLOCK - 1));
            margin = Math.min(margin, ((summary.get(at) >> (key & 31)) & 1) - 1);
        }
        return margin >= 0;
    }

    /** Returns a number that is negative if the pair lies outside the sequence or the band. */
    private int margin(int query, int key) {
        int inside = Math.min(queries - 1 - query, keys - 1 - key);
        return Math.min(inside, Math.min(key - (query + lowest), query + highest - key));
    }

    private int entry(int query, int key) {
        int queryBlock = Math.max(Math.min(query, queries - 1), 0) / BLOCK;
        int keyBlock = Math.max(Math.min(key, keys - 1), 0) / BLOCK;
        return summary.get(table + queryBlock * queryStride + keyBlock * keyStride);
    }
}
