package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;

/**
 * Which weights are dropped, by the function that all engines share: a 64-bit key for each query, and a 32-bit hash of
 * that and the key's index for each weight.
 *
 * @param rowKeys one for each query that the thread holds, or none if there is no dropout
 */
public record DropoutMask(List<RowKey> rowKeys) {
    private static final long GAMMA = 0x9E3779B97F4A7C15L;

    public record RowKey(I32 low, I32 high) {}

    public static DropoutMask of(SequenceInfo sequence, List<Query> queries) {
        List<Query> affected = sequence.variant().has(Feature.DROPOUT) ? queries : List.of();
        return new DropoutMask(
                affected.stream().map(query -> rowKey(sequence, query)).toList());
    }

    public static RowKey rowKey(SequenceInfo sequence, Query query) {
        I64 key = Scalar.DROPOUT_KEY.asLong(sequence.ptx());
        key = absorb(key, Scalar.BATCH_ORIGIN, sequence.batch());
        key = absorb(key, Scalar.HEAD_ORIGIN, query.head());
        key = absorb(key, Scalar.QUERY_ORIGIN, query.index());
        return new RowKey(key.low(), key.high());
    }

    /** Sets the dropped weights to zero. Boosting the others is left to the end of the kernel. */
    public void apply(Accumulator weights, Positions at) {
        if (!rowKeys.isEmpty()) {
            weights.update((r, c, weight) -> keeps(at, r, c).select(weight, 0));
        }
    }

    Pred keeps(Positions at, int r, int c) {
        Ptx ptx = at.start().ptx();
        RowKey row = rowKeys.get(at.query(r, c));
        I32 x = at.keys().get(at.key(r, c)).times(0x9E3779B9).plus(row.low);
        x = x.xor(x.shr(16)).times(0x7FEB352D);
        x = x.xor(x.shr(15)).xor(row.high).times(0x846CA68B);
        return x.geUnsigned(Scalar.DROPOUT_THRESHOLD.asInt(ptx).shl(8));
    }

    /** One round of SplitMix64. */
    private static I64 absorb(I64 key, Scalar origin, I32 index) {
        I64 z = key.plus(origin.asLong(key.ptx()).plus(index.toLong()).times(GAMMA));
        z = z.xor(z.shr(30)).times(0xBF58476D1CE4E5B9L);
        z = z.xor(z.shr(27)).times(0x94D049BB133111EBL);
        return z.xor(z.shr(31));
    }
}
