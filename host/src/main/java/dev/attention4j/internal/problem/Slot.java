package dev.attention4j.internal.problem;

import dev.attention4j.Gradient;
import java.util.Locale;

/**
 * The role of a tensor. Engines see each as a 4-D view, whatever the caller's layout, in which an axis of size 1 has
 * stride 0 and so takes any index: one formula addresses dense, packed and broadcast tensors.
 */
public enum Slot {
    /** {@code [B,H,Lq,D]}, or {@code [1,H,tokens,D]} if packed. */
    Q(Axes.QUERIES),
    /** {@code [B,Hkv,Lk,D]}, {@code [1,Hkv,tokens,D]} if packed, or {@code [pages,Hkv,pageSize,D]}. B may have stride 0. */
    K(Axes.KEYS),
    /** As K, with Dv. In a {@linkplain Problem#isLatent latent} problem it is a view of K. */
    V(Axes.KEYS),
    /** As K, with one f32 for each row, by which its 8-bit elements are multiplied. Any axis may have size 1. */
    K_SCALE(Axes.SCALES),
    /** Present if K_SCALE is. */
    V_SCALE(Axes.SCALES),
    /** Dense booleans {@code [B|1,H|1,Lq|1,Lk|1]}, indexed within the sequence. */
    MASK(Axes.SCORES),
    /** As MASK, of any float type. If DBIAS is wanted, it may have more queries and keys than any packed sequence. */
    BIAS(Axes.SCORES),
    /** {@code [B|1,H,1,1]}, of any float type. */
    ALIBI_SLOPES(Axes.HEADS),
    /** {@code [1,H,1,1]}, of any float type. */
    SINKS(Axes.HEADS),
    /** {@code [1,1,1,n]}, contiguous f32: the float tables of the functions, end to end. */
    FLOAT_TABLES(Axes.TABLES),
    /** The same in int32. */
    INT_TABLES(Axes.TABLES),
    /** {@code [B,1,1,pages]}. From the host it is int32, and every entry names a real page; a card's may hold anything. */
    PAGE_TABLE(Axes.SEQUENCES),
    /** Integers {@code [1,1,1,B]}. Like the two below, it is an input only if it lies on a card. */
    KV_LENGTHS(Axes.LENGTHS),
    /** Integers {@code [1,1,1,B+1]}. */
    Q_OFFSETS(Axes.LENGTHS),
    KV_OFFSETS(Axes.LENGTHS),
    /** As OUT. */
    DOUT(Axes.QUERIES),
    /** As LSE. */
    DLSE(Axes.QUERIES),
    /** As OUT, in f32: the result over all the keys, of which the problem has a part. */
    TOTAL_OUT(Axes.QUERIES),
    /** As LSE, over all the keys. */
    TOTAL_LSE(Axes.QUERIES),
    /** As Q, with Dv. */
    OUT(Axes.QUERIES),
    /** As Q, with one f32 for each row. */
    LSE(Axes.QUERIES),
    /** As Q, with a few f32 for each row, in which an engine keeps the softmax's maximum and sum for backward. */
    STATISTICS(Axes.QUERIES),
    /** As OUT, in f32: a 16-bit out before its rounding, kept for backward. */
    UNROUNDED(Axes.QUERIES),
    /** As OUT: what the rounding of a 16-bit out lost, in an engine's own code. It takes half the bytes of UNROUNDED. */
    RESIDUAL(Axes.QUERIES),
    DQ(Axes.QUERIES),
    DK(Axes.KEYS),
    DV(Axes.KEYS),
    DBIAS(Axes.SCORES),
    DSINKS(Axes.HEADS),
    /** As the first {@code trainedElements} of FLOAT_TABLES. */
    DTABLES(Axes.TABLES);

    /** All of them. Every call walks this many times, which leaves neither a copy nor an iterator behind. */
    @SuppressWarnings("MutablePublicArray")
    public static final Slot[] ALL = values();

    /** What a tensor's first three axes count. */
    public enum Axes {
        QUERIES,
        KEYS,
        /** Those of the keys, or 1 where they are broadcast. */
        SCALES,
        SCORES,
        HEADS,
        SEQUENCES,
        LENGTHS,
        /** None: each has size 1. */
        TABLES
    }

    private final Axes axes;

    Slot(Axes axes) {
        this.axes = axes;
    }

    public Axes axes() {
        return axes;
    }

    /** Returns whether the caller's tensor has one number for each query or key, and so lacks the last axis. */
    public boolean isPerRow() {
        return this == LSE || this == DLSE || this == TOTAL_LSE || axes == Axes.SCALES;
    }

    /** Returns whether the tensor grows with the queries or the keys, and is no table of sequences or heads. */
    public boolean isLarge() {
        return axes == Axes.QUERIES || axes == Axes.KEYS || axes == Axes.SCORES;
    }

    /** Returns the output that holds a gradient. */
    public static Slot of(Gradient gradient) {
        return switch (gradient) {
            case Q -> DQ;
            case K -> DK;
            case V -> DV;
            case BIAS -> DBIAS;
            case SINKS -> DSINKS;
            case TABLES -> DTABLES;
        };
    }

    /** Returns the input whose gradient this is. */
    public static Slot inputOf(Gradient gradient) {
        return gradient == Gradient.TABLES ? FLOAT_TABLES : valueOf(gradient.name());
    }

    /** Returns the tensor's name in messages and files. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
