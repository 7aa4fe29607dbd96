package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Optional;

/**
 * The checked sizes and types of a cache.
 *
 * @param queries a placeholder for the queries of the largest step: {@code [1,H,tokens,D]}
 * @param keys one for the pages of keys of all layers, layer after layer: {@code [layers × pages,Hkv,pageSize,D]}
 * @param values the same for values
 * @param latent whether the values are the start of the keys, and so take no room
 * @param scales those of K_SCALE and V_SCALE, if the pages are 8-bit
 * @param sequences the most in one step
 * @param longest the most tokens in one sequence
 * @param draftNodes the most in one draft tree, or 0 if the cache takes none
 */
public record CacheShape(
        Tensor queries,
        Tensor keys,
        Tensor values,
        boolean latent,
        Map<Slot, Scales> scales,
        int layers,
        int sequences,
        long longest,
        int draftNodes,
        Optional<Ledger.Sliding> sliding) {
    /** Returns those of one layer. */
    public int pages() {
        return (int) (keys.size(0) / layers);
    }

    boolean isQuantized() {
        return !scales.isEmpty();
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

    /** Returns a placeholder for so many tokens of Q, K, V, OUT or LSE, in a type that loses nothing that the cache keeps. */
    public Tensor tokens(Slot slot, long count) {
        return slot == Slot.LSE
                ? Tensor.placeholder(DataType.FLOAT32, count, heads(slot))
                : Tensor.placeholder(type(slot), count, heads(slot), size(slot));
    }

    /** Returns the values of new keys, if they are latent. */
    public Tensor latentValues(Tensor k) {
        require(latent, () -> "this cache needs values beside its keys, since it is not latent");
        requireNew(Slot.K, k, k.rank() == 0 ? 1 : k.size(0));
        return k.slice(2, 0, values.size(3));
    }

    /** Requires the queries of a step that is not too large. */
    void requireQueries(int members, long tokens, Tensor q) {
        requireStep(members, tokens);
        requireTokens(Slot.Q, q, type(Slot.Q), tokens);
        Tensors.requireUsable(Slot.Q, q);
    }

    /** Requires an out, and perhaps an lse, that can be written. */
    void requireOutputs(long tokens, Map<Slot, Tensor> outputs) {
        requireOutput(Slot.OUT, outputs.get(Slot.OUT), tokens);
        if (outputs.containsKey(Slot.LSE)) {
            requireOutput(Slot.LSE, outputs.get(Slot.LSE), tokens);
        }
        Outputs.requireWritable(outputs);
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
        Checks.requireFloat(slot, given);
        requireTokens(slot, given, given.type(), tokens);
        Tensors.requireUsable(slot, given);
    }

    private void requireOutput(Slot slot, Tensor given, long tokens) {
        requireTokens(slot, given, type(slot), tokens);
        Outputs.requireDistinct(slot, given);
    }

    /** Every step passes here, so only a wrong one allocates. */
    private void requireTokens(Slot slot, Tensor given, DataType type, long tokens) {
        boolean rows = slot == Slot.LSE ? given.rank() == 2 : given.rank() == 3 && given.size(2) == size(slot);
        if (!rows || given.type() != type || given.size(0) != tokens || given.size(1) != heads(slot)) {
            Checks.requireLike(
                    slot, given, Tensor.placeholder(type, tokens(slot, tokens).shape()));
        }
    }

    private DataType type(Slot slot) {
        if (slot.axes() == Slot.Axes.KEYS) {
            return isQuantized() ? DataType.FLOAT32 : keys.type();
        }
        return slot == Slot.LSE ? DataType.FLOAT32 : queries.type();
    }

    private long heads(Slot slot) {
        return slot.axes() == Slot.Axes.KEYS ? keys.size(1) : queries.size(1);
    }

    private long size(Slot slot) {
        return slot == Slot.Q || slot == Slot.K ? keys.size(3) : values.size(3);
    }
}
