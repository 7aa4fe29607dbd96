package dev.attention4j.internal.cache;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Slot;

/**
 * The checked sizes and types of a cache.
 *
 * @param queries a placeholder for the queries of the largest step: {@code [1,H,tokens,D]}
 * @param keys one for the pages of keys of all layers, layer after layer: {@code [layers × pages,Hkv,pageSize,D]}
 * @param values the same for values
 * @param sequences the most in one step
 * @param longest the most tokens in one sequence
 */
public record CacheShape(Tensor queries, Tensor keys, Tensor values, int layers, int sequences, long longest) {
    /** Returns those of one layer. */
    public int pages() {
        return (int) (keys.size(0) / layers);
    }

    public int pageSize() {
        return (int) keys.size(2);
    }

    public int stepTokens() {
        return (int) queries.size(2);
    }

    public long tableWidth() {
        return Math.ceilDiv(longest, pageSize());
    }

    /** Requires the queries of a step that is not too large. */
    void requireQueries(int members, long tokens, Tensor q) {
        requireStep(members, tokens);
        requireTokens(Slot.Q, q, queries.type(), tokens, queries.size(1), queries.size(3));
        Tensors.requireUsable(Slot.Q, q);
    }

    void requireStep(int members, long tokens) {
        if (members > sequences || tokens > stepTokens()) {
            throw new IllegalArgumentException("a step may have " + sequences + " sequences and " + stepTokens()
                    + " queries, but has " + members + " and " + tokens + "; take several steps, or build a"
                    + " cache for larger ones");
        }
    }

    /** Requires new keys or values, of any float type. */
    void requireNew(Slot slot, Tensor given, long tokens) {
        Tensor pages = slot == Slot.K ? keys : values;
        Checks.requireFloat(slot, given);
        requireTokens(slot, given, given.type(), tokens, pages.size(1), pages.size(3));
        Tensors.requireUsable(slot, given);
    }

    /** Every step passes here, so only a wrong one allocates. */
    private static void requireTokens(Slot slot, Tensor given, DataType type, long tokens, long heads, long size) {
        boolean right = given.type() == type && given.rank() == 3 && given.size(0) == tokens;
        if (!right || given.size(1) != heads || given.size(2) != size) {
            Checks.requireLike(slot, given, Tensor.placeholder(type, tokens, heads, size));
        }
    }
}
