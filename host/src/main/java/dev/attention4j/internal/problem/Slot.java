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
    /** {@code [B,Hkv,Lk,D]}, {@code [1,Hkv,tokens,D]} if packed, or {@code [pages,Hkv,pageSize,D]}. */
    K(Axes.KEYS),
    /** As K, with Dv. */
    V(Axes.KEYS),
    /** Dense booleans {@code [B|1,H|1,Lq|1,Lk|1]}, indexed within the sequence. */
    MASK(Axes.SCORES),
    /** As MASK, of any float type. */
    BIAS(Axes.SCORES),
    /** {@code [1,H,1,1]}, of any float type. */
    ALIBI_SLOPES(Axes.HEADS),
    /** {@code [1,H,1,1]}, of any float type. */
    SINKS(Axes.HEADS),
    /** Int32 {@code [B,1,1,pages]}, on the host. Every entry names a real page, also past a sequence's length. */
    PAGE_TABLE(Axes.SEQUENCES),
    /** As OUT. */
    DOUT(Axes.QUERIES),
    /** As Q, with Dv. */
    OUT(Axes.QUERIES),
    /** As Q, with one f32 for each row. */
    LSE(Axes.QUERIES),
    DQ(Axes.QUERIES),
    DK(Axes.KEYS),
    DV(Axes.KEYS),
    DBIAS(Axes.SCORES),
    DSINKS(Axes.HEADS);

    /** What a tensor's first three axes count. */
    public enum Axes {
        QUERIES,
        KEYS,
        SCORES,
        HEADS,
        SEQUENCES
    }

    private final Axes axes;

    Slot(Axes axes) {
        this.axes = axes;
    }

    public Axes axes() {
        return axes;
    }

    /** Returns the output that holds a gradient. */
    public static Slot of(Gradient gradient) {
        return switch (gradient) {
            case Q -> DQ;
            case K -> DK;
            case V -> DV;
            case BIAS -> DBIAS;
            case SINKS -> DSINKS;
        };
    }

    /** Returns the input whose gradient this is. */
    public static Slot inputOf(Gradient gradient) {
        return valueOf(gradient.name());
    }

    /** Returns the tensor's name in messages and files. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
