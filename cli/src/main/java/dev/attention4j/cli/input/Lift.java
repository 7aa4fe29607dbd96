package dev.attention4j.cli.input;

import dev.attention4j.Layout;
import dev.attention4j.Tensor;
import java.util.List;

/**
 * The axes of size 1 that make {@code [L,D]} or {@code [H,L,D]} tensors 4-D, and that results lose again.
 *
 * @param axes their places in the 4-D shape, in rising order
 */
public record Lift(List<Integer> axes) {
    public static final Lift NONE = new Lift(List.of());

    static Lift of(int rank, Layout layout) {
        return switch (rank) {
            case 2 -> new Lift(List.of(0, layout == Layout.BHSD ? 1 : 2));
            case 3 -> new Lift(List.of(0));
            default -> NONE;
        };
    }

    /** Takes a tensor shaped as q, k, v or out to four axes, and one shaped as lse to three. */
    Tensor raise(Tensor tensor) {
        Tensor raised = tensor;
        for (int axis : axes) {
            raised = raised.insertAxis(axis);
        }
        return raised;
    }

    /** Does the same for a tensor that only broadcasts to k without its last axis. */
    Tensor raiseScale(Tensor scale) {
        Tensor whole = scale;
        while (!axes.isEmpty() && whole.rank() < 3 - axes.size()) {
            whole = whole.insertAxis(0);
        }
        return whole.rank() == 3 - axes.size() ? raise(whole) : whole;
    }

    /** Takes a result shaped as q, k, v or lse back to the caller's rank. */
    public Tensor lower(Tensor tensor) {
        Tensor lowered = tensor;
        for (int axis : axes.reversed()) {
            lowered = lowered.select(axis, 0);
        }
        return lowered;
    }

    /** Takes {@code [B,H,Lq,Lk]}, which ignores the layout, back to the batch axes that q was given with. */
    public Tensor lowerScores(Tensor scores, Tensor q) {
        long[] shape = q.shape();
        System.arraycopy(scores.shape(), 1, shape, shape.length - 3, 3);
        return q.rank() > 4
                ? scores.reshape(shape)
                : of(4 - axes.size(), Layout.BHSD).lower(scores);
    }
}
