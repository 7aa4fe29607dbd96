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

    /** The blocks along a side of a region. No tile lies in two regions. */
    private static final int REGION_BLOCKS = 64;

    private static final int REGION = REGION_BLOCKS * BLOCK;

    /** A region's cell has the start of its table, and then the hidden regions from it on, along keys and queries. */
    private static final int KEY_GAP = 1;

    private static final int QUERY_GAP = 2;

    /** Reaches past every sequence, and overflows no index. */
    private static final int LONGEST_GAP = (1 << 29) / REGION;

    private final int queries;
    private final int keys;
    private final int lowest;
    private final int highest;
    private final boolean hasMask;
    private final IntArray summary;
    private final int headTable;
    private final int queryStride;
    private final int keyStride;
    private final int bits;
    private final boolean hasRegions;
    private final int headCells;
    private final int cellQueryStride;
    private final int cellKeyStride;

    Visibility(Spec spec, LaunchBlock launch, IntArray summary, BatchEntry entry, int head) {
        this.summary = summary;
        int batch = entry.batch;
        queries = entry.queries;
        keys = entry.keys;
        lowest = entry.get(LaunchBlock.LOWEST) + entry.shift;
        highest = entry.get(LaunchBlock.HIGHEST) + entry.shift;
        hasMask = spec.hasMask;
        headTable = batch * launch.get(LaunchBlock.MASK_STRIDES) + head * launch.get(LaunchBlock.MASK_STRIDES + 1);
        queryStride = launch.get(LaunchBlock.MASK_STRIDES + 2);
        keyStride = launch.get(LaunchBlock.MASK_STRIDES + 3);
        bits = launch.get(LaunchBlock.MASK_BITS);
        hasRegions = spec.hasRegions;
        headCells = launch.get(LaunchBlock.DIRECTORY)
                + batch * launch.get(LaunchBlock.DIRECTORY_STRIDES)
                + head * launch.get(LaunchBlock.DIRECTORY_STRIDES + 1);
        cellQueryStride = launch.get(LaunchBlock.DIRECTORY_STRIDES + 2);
        cellKeyStride = launch.get(LaunchBlock.DIRECTORY_STRIDES + 3);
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

    /** Returns the start of a tile of keys, or of a later one if all between is hidden from the queries in every head. */
    int nextKey(int query, int key) {
        return hasRegions ? afterGap(key, summary.get(cell(query, key) + KEY_GAP)) : key;
    }

    int nextQuery(int key, int query) {
        return hasRegions ? afterGap(query, summary.get(cell(query, key) + QUERY_GAP)) : query;
    }

    /** Returns the origin of the summary's table for the tile that holds a pair, which {@link #sees} needs. */
    int table(int query, int key) {
        int table = headTable;
        if (hasRegions) {
            int corner = ownQuery(query) / REGION * queryStride + ownKey(key) / REGION * keyStride;
            table = summary.get(cell(query, key)) - corner * REGION_BLOCKS;
        }
        return table;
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
            int table = table(firstQuery, firstKey);
            int largest = HIDDEN;
            int smallest = PARTIAL;
            for (int block = 0; block < blocks; block++) {
                int entry = entry(table, firstQuery + block / across * BLOCK, firstKey + block % across * BLOCK);
                largest = Math.max(largest, entry);
                smallest = Math.min(smallest, entry);
            }
            some = Math.min(some, largest - FULL);
            all = Math.min(all, Math.min(smallest - FULL, FULL - largest));
        }
        return (some < 0 ? 0 : 1) * (all < 0 ? PARTIAL : FULL);
    }

    boolean sees(int table, int query, int key) {
        int margin = margin(query, key);
        if (hasMask) {
            int at = bits + entry(table, query, key) * BLOCK_WORDS + (key & 32) * 2 + (query & (BLOCK - 1));
            margin = Math.min(margin, ((summary.get(at) >> (key & 31)) & 1) - 1);
        }
        return margin >= 0;
    }

    /** Returns a number that is negative if the pair lies outside the sequence or the band. */
    private int margin(int query, int key) {
        int inside = Math.min(queries - 1 - query, keys - 1 - key);
        return Math.min(inside, Math.min(key - (query + lowest), query + highest - key));
    }

    private int entry(int table, int query, int key) {
        return summary.get(table + ownQuery(query) / BLOCK * queryStride + ownKey(key) / BLOCK * keyStride);
    }

    private int cell(int query, int key) {
        return headCells + ownQuery(query) / REGION * cellQueryStride + ownKey(key) / REGION * cellKeyStride;
    }

    private int ownQuery(int query) {
        return Math.max(Math.min(query, queries - 1), 0);
    }

    private int ownKey(int key) {
        return Math.max(Math.min(key, keys - 1), 0);
    }

    private static int afterGap(int index, int gap) {
        return Math.max(index, (index & -REGION) + Math.min(gap, LONGEST_GAP) * REGION);
    }
}
