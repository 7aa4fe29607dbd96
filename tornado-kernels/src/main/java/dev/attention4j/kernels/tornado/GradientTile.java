package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/**
 * Recomputes one tile of backward in local memory, for one head. The tile's rows are queries or keys, whichever the work
 * group owns. All threads call each method together.
 */
final class GradientTile {
    /** What a tile can hold: the kept weights, or the gradient of the final scores, the bias or the scaled products. */
    static final int WEIGHTS = 0;

    static final int SCORES = 1;
    static final int BIAS = 2;
    static final int PRODUCTS = 3;

    final Head head;
    final GlobalMatrix dout;
    private final Products products;
    private final FloatArray statistics;
    private final RowMap statisticRows;
    /** The factors of S = Q K' and of dP = dO V', swapped if the rows are keys. */
    private final GlobalMatrix scoreLeft;

    private final GlobalMatrix scoreRight;
    private final GlobalMatrix gradientLeft;
    private final GlobalMatrix gradientRight;
    private final boolean byKeys;

    GradientTile(
            Spec spec,
            LaunchBlock launch,
            Products products,
            Head head,
            FloatArray dout,
            FloatArray statistics,
            boolean byKeys) {
        this.products = products;
        this.head = head;
        this.dout = new GlobalMatrix(
                new ElementArray(dout), new RowMap(launch, LaunchBlock.DOUT, head.queries), spec.valueSize);
        this.statistics = statistics;
        statisticRows = new RowMap(launch, LaunchBlock.STATISTICS, head.queries);
        this.byKeys = byKeys;
        scoreLeft = byKeys ? head.k : head.q;
        scoreRight = byKeys ? head.q : head.k;
        gradientLeft = byKeys ? head.v : this.dout;
        gradientRight = byKeys ? this.dout : head.v;
    }

    int coverage(int firstRow, int firstColumn) {
        return byKeys
                ? head.visibility.coverage(firstColumn, products.columns, firstRow, products.rows)
                : head.visibility.coverage(firstRow, products.rows, firstColumn, products.columns);
    }

    /**
     * Fills a tile that is not hidden. Threads may read each other's part of it after their next barrier.
     *
     * @param dots gets the dot products, unless it is the tile too
     * @param known room for the maximum and the share of each of the tile's queries
     */
    void compute(
            KernelContext context,
            float[] dots,
            float[] tile,
            float[] stage,
            float[] known,
            int firstRow,
            int firstColumn,
            int content) {
        Block sums = new Block();
        products.addDots(context, stage, sums, scoreLeft, firstRow, scoreRight, firstColumn);
        int firstQuery = byKeys ? firstColumn : firstRow;
        for (int n = products.thread; n < queries(); n += products.threads) {
            known[2 * n] = statistic(firstQuery + n, Statistics.MAXIMUM);
            known[2 * n + 1] = statistic(firstQuery + n, Statistics.SHARE);
        }
        products.share(context, sums, dots);
        if (coverage(firstRow, firstColumn) == Visibility.FULL) {
            toWeights(dots, tile, known, firstRow, firstColumn, content, false);
        } else {
            toWeights(dots, tile, known, firstRow, firstColumn, content, true);
        }
        if (content != WEIGHTS) {
            KeptCells kept = new KeptCells(head.dropout, products, firstRow, firstColumn, byKeys);
            Block weightGradients = new Block();
            products.addDots(context, stage, weightGradients, gradientLeft, firstRow, gradientRight, firstColumn);
            differentiate(tile, weightGradients, kept, firstQuery);
        }
    }

    /** Turns dot products into weights. For a gradient they include those that are dropped, and the derivative of the score. */
    private void toWeights(
            float[] dots, float[] tile, float[] known, int firstRow, int firstColumn, int content, boolean partial) {
        int parts = products.threads / products.rows;
        int row = products.thread & (products.rows - 1);
        // The minimum is 0. It keeps AMD's compiler from holding each cell's place in a register for all tiles.
        int part = parts == 1 ? 0 : products.thread / products.rows + Math.min(firstColumn, 0);
        int table =
                partial ? head.visibility.table(byKeys ? firstColumn : firstRow, byKeys ? firstRow : firstColumn) : 0;
        int cells = products.columns / parts;
        int batch = Math.min(cells, Vec8.LANES);
        for (int first = 0; first < cells; first += batch) {
            int start = (first * parts + part) * products.pitch + row;
            for (int n = 0; n < batch; n++) {
                int column = (first + n) * parts + part;
                int cell = start + n * parts * products.pitch;
                int query = byKeys ? firstColumn + column : firstRow + row;
                int key = byKeys ? firstRow + row : firstColumn + column;
                int at = 2 * (byKeys ? column : row);
                float product = dots[cell];
                float score = head.score(product, query, key, table, partial);
                float weight = TornadoMath.exp(score - known[at]) * known[at + 1];
                if (content == WEIGHTS) {
                    weight *= head.dropout.keep(query, key);
                } else if (head.scores.hasProgram) {
                    float derivative = derivative(content, product, query, key, partial);
                    // At a hidden pair the derivative may be NaN.
                    weight *= score == Float.NEGATIVE_INFINITY ? 0 : derivative;
                }
                tile[cell] = weight;
            }
        }
    }

    private float derivative(int content, float product, int query, int key, boolean partial) {
        int ownQuery = partial ? head.queries.clamp(query) : query;
        int ownKey = partial ? head.keys.clamp(key) : key;
        return content == PRODUCTS
                ? head.scores.byScore(product, ownQuery, ownKey)
                : content == BIAS ? head.scores.byBias(product, ownQuery, ownKey) : 1;
    }

    /** Turns this thread's block of weights P into P (dP - delta), given its block of dP. */
    private void differentiate(float[] tile, Block gradients, KeptCells kept, int firstQuery) {
        int first = firstQuery + (byKeys ? products.column : products.row);
        Vec8 deltas = new Vec8();
        deltas.x0 = delta(first, 0);
        deltas.x1 = delta(first, 1);
        deltas.x2 = delta(first, 2);
        deltas.x3 = delta(first, 3);
        deltas.x4 = delta(first, 4);
        deltas.x5 = delta(first, 5);
        deltas.x6 = delta(first, 6);
        deltas.x7 = delta(first, 7);
        if (products.ownsBlock()) {
            differentiateColumn(tile, 0, gradients.c0, kept, deltas, deltas.x0);
            differentiateColumn(tile, 1, gradients.c1, kept, deltas, deltas.x1);
            differentiateColumn(tile, 2, gradients.c2, kept, deltas, deltas.x2);
            differentiateColumn(tile, 3, gradients.c3, kept, deltas, deltas.x3);
            differentiateColumn(tile, 4, gradients.c4, kept, deltas, deltas.x4);
            differentiateColumn(tile, 5, gradients.c5, kept, deltas, deltas.x5);
            differentiateColumn(tile, 6, gradients.c6, kept, deltas, deltas.x6);
            differentiateColumn(tile, 7, gradients.c7, kept, deltas, deltas.x7);
        }
    }

    private void differentiateColumn(
            float[] tile, int column, Vec8 gradients, KeptCells kept, Vec8 rowDeltas, float columnDelta) {
        int at = products.place(column);
        Vec8 cells = new Vec8();
        cells.load(tile, at, products.rowGap);
        cells.x0 = differentiateCell(cells.x0, gradients.x0, kept.at(0, column), rowDeltas.x0, columnDelta);
        cells.x1 = differentiateCell(cells.x1, gradients.x1, kept.at(1, column), rowDeltas.x1, columnDelta);
        cells.x2 = differentiateCell(cells.x2, gradients.x2, kept.at(2, column), rowDeltas.x2, columnDelta);
        cells.x3 = differentiateCell(cells.x3, gradients.x3, kept.at(3, column), rowDeltas.x3, columnDelta);
        cells.x4 = differentiateCell(cells.x4, gradients.x4, kept.at(4, column), rowDeltas.x4, columnDelta);
        cells.x5 = differentiateCell(cells.x5, gradients.x5, kept.at(5, column), rowDeltas.x5, columnDelta);
        cells.x6 = differentiateCell(cells.x6, gradients.x6, kept.at(6, column), rowDeltas.x6, columnDelta);
        cells.x7 = differentiateCell(cells.x7, gradients.x7, kept.at(7, column), rowDeltas.x7, columnDelta);
        cells.store(tile, at, products.rowGap);
    }

    private float differentiateCell(float weight, float gradient, float keep, float rowDelta, float columnDelta) {
        float delta = byKeys ? columnDelta : rowDelta;
        return weight * ((head.dropout.isOn() ? keep * head.dropout.boost * gradient : gradient) - delta);
    }

    private float delta(int first, int index) {
        return statistic(first + Products.spread(index, queries()), Statistics.DELTA);
    }

    private float statistic(int query, int which) {
        return statistics.get(statisticRows.at(head.queries.clamp(query)) + which);
    }

    private int queries() {
        return byKeys ? products.columns : products.rows;
    }
}
