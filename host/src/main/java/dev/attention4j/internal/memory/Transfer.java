package dev.attention4j.internal.memory;

import dev.attention4j.Tensor;
import java.util.function.Consumer;

/** A copy between two tensors of one shape, which converts the type if need be. */
public record Transfer(Tensor source, Tensor target) {
    /** Returns whether it copies one stretch of bytes as they are. */
    public boolean isPlain() {
        return source.type() == target.type()
                && target.elements() > 0
                && source.isContiguous()
                && target.isContiguous();
    }

    /** Cuts this copy along its outer axes into pieces of at most so many elements. */
    public void split(long elements, Consumer<Transfer> pieces) {
        if (target.elements() <= elements) {
            pieces.accept(this);
            return;
        }
        int axis = 0;
        while (target.size(axis) == 1) {
            axis++;
        }
        long size = target.size(axis);
        long step = Math.max(1, elements / (target.elements() / size));
        for (long from = 0; from < size; from += step) {
            long to = Math.min(size, from + step);
            new Transfer(source.slice(axis, from, to), target.slice(axis, from, to)).split(elements, pieces);
        }
    }
}
