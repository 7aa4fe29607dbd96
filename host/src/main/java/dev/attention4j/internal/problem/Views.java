package dev.attention4j.internal.problem;

import dev.attention4j.Layout;
import dev.attention4j.Tensor;

/** Turns the caller's tensors into the 4-D views that {@link Slot} describes, and back. */
public record Views(Layout layout, boolean packed) {
    /** Returns the engines' view of a tensor whose rank has been checked. */
    public Tensor inward(Slot slot, Tensor tensor) {
        return switch (slot.axes()) {
            case QUERIES, KEYS -> swap(pad(slot.isPerRow() ? tensor.insertAxis(tensor.rank()) : tensor));
            case SCORES, LENGTHS -> pad(tensor);
            case HEADS -> pad(tensor).transpose(1, 3);
            case SEQUENCES -> tensor.insertAxis(1).insertAxis(1);
        };
    }

    /** Returns the caller's view of a tensor shaped as out or lse. */
    public Tensor outward(Slot slot, Tensor view) {
        Tensor tensor = packed ? swap(view).select(0, 0) : swap(view);
        return slot.isPerRow() ? tensor.select(tensor.rank() - 1, 0) : tensor;
    }

    private Tensor swap(Tensor tensor) {
        return packed || layout == Layout.BSHD ? tensor.transpose(1, 2) : tensor;
    }

    private static Tensor pad(Tensor tensor) {
        return tensor.rank() < 4 ? pad(tensor.insertAxis(0)) : tensor;
    }
}
