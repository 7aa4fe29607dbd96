package dev.attention4j.kernels.tornado;

/** Which cells of a thread's {@link Block} dropout keeps: a bit for each of its eight keys, for each of its eight queries. */
final class KeptCells {
    private final boolean byKeys;
    private final int upper;
    private final int lower;

    /** @param byKeys whether the tile's rows are keys */
    KeptCells(DropoutPattern dropout, Products products, int firstRow, int firstColumn, boolean byKeys) {
        this.byKeys = byKeys;
        int row = firstRow + products.row;
        int column = firstColumn + products.column;
        int rows = products.rowGap == 0 ? Vec8.HALF : Vec8.LANES;
        int query = byKeys ? column : row;
        int queryGap = byKeys ? products.columns / 2 : products.rowGap;
        int key = byKeys ? row : column;
        int keys = dropout.isOn() ? (byKeys ? rows : Vec8.LANES) : 0;
        int tileKeys = byKeys ? products.rows : products.columns;
        upper = ofFourQueries(dropout, query, key, keys, tileKeys);
        lower = ofFourQueries(dropout, query + queryGap, key, queryGap == 0 ? 0 : keys, tileKeys);
    }

    /** Returns 1 for a kept cell and 0 for a dropped one. */
    float at(int row, int column) {
        int query = byKeys ? column : row;
        int key = byKeys ? row : column;
        return ((query < Vec8.HALF ? upper : lower) >> (query % Vec8.HALF * Vec8.LANES + key)) & 1;
    }

    private static int ofFourQueries(DropoutPattern dropout, int firstQuery, int firstKey, int keys, int tileKeys) {
        int word = 0;
        for (int query = 1; query <= Math.min(keys, Vec8.HALF); query++) {
            int bits = 0;
            for (int key = 0; key < keys; key++) {
                bits |= dropout.keep(firstQuery + Vec8.HALF - query, firstKey + Products.spread(key, tileKeys)) << key;
            }
            word = word << Vec8.LANES | bits;
        }
        return word;
    }
}
