package dev.attention4j.internal.check;

import java.util.Locale;

/** Something that a {@link Recipe} can have beside its sizes. */
public enum Trait {
    BACKWARD,
    CAUSAL,
    /** Query offset 0. */
    TOP_LEFT,
    /** A query offset that leaves the first queries no key. */
    NEGATIVE_OFFSET,
    /** A window of 70 keys to the left and 9 to the right, or less if the sequences are too short for that to hide any. */
    WINDOW,
    NEGATIVE_SCALE,
    ZERO_SCALE,
    SOFTCAP,
    DROPOUT,
    ALIBI,
    SINKS,
    /** A bias of each score, with some −∞: in the type of q, or in f32 beside a {@link #MASK}. */
    BIAS,
    /** A bias of each head and key, in the type of q. */
    KEY_BIAS,
    /** An f32 bias of each query and key, with whole rows of the lowest finite value. */
    LOWEST_BIAS,
    /** A dense mask of each score, with hidden, partial and full blocks and some empty rows. */
    MASK,
    /** A dense mask of each batch and key. */
    PADDING_MASK,
    /** A mask given as a lambda. */
    LAMBDA_MASK,
    /** Each sequence has its own number of keys, and NaN in the slots past it. */
    KV_LENGTHS,
    /** Packed sequences of various lengths, one of them empty, and unused tokens at the end. */
    PACKED,
    /** Queries as in {@link #PACKED}, over keys that have lengths, and pages if those are asked for. */
    PACKED_QUERIES,
    /** As {@link #KV_LENGTHS}, in shuffled pages. */
    PAGED,
    BSHD,
    /** Views with gaps between their elements, a falling axis, and no alignment. */
    STRIDED,
    /** An f32 q, whatever the type of k and v. */
    F32_QUERY,
    /** Scores of some hundreds, whose exponentials overflow unless the maximum comes off first. */
    LARGE_SCORES,
    /** A NaN in the first query. */
    NAN_QUERY,
    /** The batch as two axes, unless it is packed. A {@link #KEY_BIAS} then differs along the first alone. */
    BATCH_AXES,
    /** One batch of k and v for all sequences, unless they are packed or paged. */
    SHARED_KEYS,
    /** {@link #ALIBI} with other slopes for each sequence. */
    BATCH_SLOPES,
    /** A mask and a bias that are longer than the longest sequence, if those are packed or paged. */
    WIDE_SCORES,
    /** A NaN in the second key, which a bias of −∞ hides. It takes the place of other biases. */
    NAN_BEHIND_BIAS,
    /** {@link #SINKS}, of which the first is +∞. */
    INFINITE_SINK,
    /** Backward also has a gradient of lse. */
    DLSE,
    /** Backward is over a part of the keys, and is given the result over all. */
    TOTAL,
    /** The first key of each sequence takes nearly all the weight, as in trained models. */
    DOMINANT_KEY,
    /** Values, and dout, that differ little from a common mean. */
    SHARED_MEAN,
    /** A bias that falls so steeply with distance that each query attends to little but its own position. */
    STEEP_BIAS,
    /** Gradients of scores that pass the range of f16 before they are scaled, though no result does. */
    LARGE_DSCORES,
    /** Keys and values in fp8, with one scale for each of the two. */
    FP8,
    /** The same in int8. */
    INT8,
    /** 8-bit keys and values have no scales. */
    UNSCALED,
    /** 8-bit keys and values have a scale for each head. */
    HEAD_SCALES,
    /** 8-bit keys and values have a scale for each token of each head, which is NaN in unused slots. */
    TOKEN_SCALES,
    /** The values are the start of each key, and so no larger than it. */
    LATENT,
    /** A {@link #WINDOW}. The pages behind it, if keys are paged, hold NaN, and most are −1 in the table. */
    EVICTED,
    BATCH_INVARIANT,
    /** A score function that adds a trained table of head and distance. Of several score functions the last counts. */
    RELATIVE_TABLE,
    /** {@link #CAUSAL}, and a score function that adds a few trained buckets of distance, which hidden keys would miss. */
    BUCKETS,
    /** A score function that shrinks a score with distance, at a trained rate for each head. */
    DECAY,
    /** A score function that branches on the score and on the indices, and hides some keys with −∞. */
    BRANCHES,
    /** A score function with two trained tables: one of sequence and key, and one whose indices come from a third. */
    GATHERED,
    /** A mask function that compares two elements of a table. Of two mask functions the last counts. */
    DOCUMENTS,
    /** A mask function that shows the keys nearby in an image. */
    NEIGHBOURHOOD;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
