package dev.attention4j;

import dev.attention4j.internal.mask.DenseMask;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.mask.MaskRules;
import dev.attention4j.internal.mask.Summarizer;

/**
 * Which keys each query may see. Any lambda of batch, head, query and key is one. Engines never see it element by
 * element: it is first summarised into blocks that are hidden, partial or full, and no dense mask is stored.
 *
 * <p>Queries and keys count from the start of their sequence. A lambda is asked only about pairs that lie within their
 * sequence's lengths and that causality and the window leave visible; but about all pairs by {@link #summarize}, and if
 * the lengths lie on a card. It is called from several threads at once.
 */
@FunctionalInterface
public interface Mask {
    /** A mask that is the same for all batches and heads, and so is evaluated only once. */
    @FunctionalInterface
    interface Shared {
        boolean allows(int query, int key);
    }

    /** A mask that is the same for all heads of a batch, and so is evaluated once for each batch. */
    @FunctionalInterface
    interface PerBatch {
        boolean allows(int batch, int query, int key);
    }

    boolean allows(int batch, int head, int query, int key);

    /** Returns the mask in a boolean tensor that broadcasts to {@code [B,H,Lq,Lk]}; true means attend. */
    static Mask of(Tensor tensor) {
        return DenseMask.of(tensor);
    }

    static Mask of(Shared rule) {
        return MaskRules.lambda(rule);
    }

    static Mask of(PerBatch rule) {
        return MaskRules.lambda(rule);
    }

    /** Shows each batch the keys before its own length. One length alone holds for all batches. */
    static Mask padding(int... keyLengths) {
        return MaskRules.padding(keyLengths);
    }

    /**
     * Shows each query its batch's prefix, and past the prefix the keys up to its own index. One length alone holds for
     * all batches.
     */
    static Mask prefixLm(int... prefixLengths) {
        return MaskRules.prefixLm(prefixLengths);
    }

    /**
     * Shows each query the keys of its own document: {@code ids[batch][token]} names the document of each token. One
     * row alone holds for all batches.
     */
    static Mask documents(int[]... ids) {
        return MaskRules.documents(ids);
    }

    /** Returns the mask that shows what both show. */
    default Mask and(Mask other) {
        return MaskRules.and(MaskRule.of(this), MaskRule.of(other));
    }

    /** Returns the mask that shows what either shows. */
    default Mask or(Mask other) {
        return MaskRules.or(MaskRule.of(this), MaskRule.of(other));
    }

    /**
     * Evaluates this mask now, and returns the summary: an immutable mask to keep for many calls and layers, on any
     * engine, at these sizes or smaller ones.
     */
    default Mask summarize(int batch, int heads, int queries, int keys) {
        return Summarizer.summarize(MaskRule.of(this).onHost(), new MaskRule.Extent(batch, heads, queries, keys));
    }
}
