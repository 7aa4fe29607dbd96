package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.memory.Elements;

/**
 * The part of dbias that one task owns. It takes in every score along an axis on which the bias is broadcast, however
 * many, and so sums in float64.
 */
final class BiasSums {
    private static final int KEYS = 512;

    private final Tensor target;
    private final int batch;
    private final int head;
    private final Range queries;
    private final Range keys;
    private final double[] sums;

    /** Makes the sums of the part with this number, below {@link #parts}. */
    BiasSums(Tensor target, int blockM, long part) {
        this.target = target;
        long columns = Math.ceilDiv(target.size(3), KEYS);
        long rows = Math.ceilDiv(target.size(2), blockM);
        long column = part % columns;
        long row = part / columns % rows;
        head = (int) (part / columns / rows % target.size(1));
        batch = (int) (part / columns / rows / target.size(1));
        queries = new Range(row * blockM, (row + 1) * blockM).within(target.size(2));
        keys = new Range(column * KEYS, (column + 1) * KEYS).within(target.size(3));
        sums = new double[(int) (queries.length() * keys.length())];
    }

    static long parts(Tensor target, int blockM) {
        return target.size(0)
                * target.size(1)
                * Math.ceilDiv(target.size(2), blockM)
                * Math.ceilDiv(target.size(3), KEYS);
    }

    Range batches() {
        return reach(0, new Range(batch, batch + 1L));
    }

    Range heads() {
        return reach(1, new Range(head, head + 1L));
    }

    Range queries() {
        return reach(2, queries);
    }

    Range keys() {
        return reach(3, keys);
    }

    void add(Strip strip, Tile tile, Lines gradients) {
        int keyStep = target.size(3) == 1 ? 0 : 1;
        for (int row = 0; row < strip.count(); row++) {
            long query = target.size(2) == 1 ? 0 : strip.query[row] - queries.from();
            int at = (int) (query * keys.length() + (tile.from() - keys.from()) * keyStep);
            for (int key = 0; key < gradients.keys(); key++) {
                sums[at + key * keyStep] += gradients.values()[key * gradients.width() + row];
            }
        }
    }

    void store() {
        int at = 0;
        for (long query = queries.from(); query < queries.to(); query++) {
            for (long key = keys.from(); key < keys.to(); key++) {
                Elements.put(target, batch, head, query, key, (float) sums[at++]);
            }
        }
    }

    /** Returns the indices of the scores that reach this part along an axis. */
    private Range reach(int axis, Range own) {
        return target.size(axis) == 1 ? Range.ALL : own;
    }
}
