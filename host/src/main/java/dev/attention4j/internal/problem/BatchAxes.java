package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Inputs;
import dev.attention4j.Tensor;
import java.util.Arrays;

/** The axes of the caller's q that count sequences. Engines see them as one, in row-major order. */
final class BatchAxes {
    /** Those of packed sequences. */
    static final BatchAxes NONE = new BatchAxes(new long[0], false);

    private final long[] sizes;
    private final boolean paged;

    private BatchAxes(long[] sizes, boolean paged) {
        this.sizes = sizes;
        this.paged = paged;
    }

    static BatchAxes of(Inputs inputs, Storage storage) {
        if (storage == Storage.PACKED_QUERIES) {
            return new BatchAxes(new long[] {Sequences.count(inputs.qOffsets().orElseThrow())}, false);
        }
        Tensor q = inputs.q();
        if (storage.packedQueries() || q.rank() < 4) {
            return NONE;
        }
        long[] sizes = new long[q.rank() - 3];
        for (int axis = 0; axis < sizes.length; axis++) {
            sizes[axis] = q.size(axis);
        }
        return new BatchAxes(sizes, storage.pagedKeys());
    }

    boolean areSeveral() {
        return sizes.length > 1;
    }

    /** Returns whether engines can take the tensor's batch axis, if it has one, as it is. */
    boolean suits(Slot slot, Tensor tensor) {
        if (slot.axes() == Slot.Axes.KEYS) {
            return paged || sizes.length == 0 || (!areSeveral() && tensor.size(0) == sizes[0]);
        }
        return !areSeveral() || outerAxes(slot, tensor) <= 0 || (paged && slot.axes() == Slot.Axes.SCALES);
    }

    /** Returns whether the tensor's batch axes broadcast to these. */
    boolean admit(Slot slot, Tensor tensor) {
        int missing = sizes.length - outerAxes(slot, tensor);
        boolean admitted = missing >= 0;
        for (int axis = missing; admitted && axis < sizes.length; axis++) {
            admitted = tensor.size(axis - missing) == 1 || tensor.size(axis - missing) == sizes[axis];
        }
        return admitted;
    }

    /** Broadcasts the tensor's batch axes to these, unless it is one that all sequences can share as it is. */
    Tensor spread(Slot slot, Tensor tensor) {
        require(
                admit(slot, tensor),
                () -> slot + " must broadcast to the batch axes " + Arrays.toString(sizes) + " of q, but is " + tensor);
        int outer = outerAxes(slot, tensor);
        boolean mayBeShared =
                slot.axes() == Slot.Axes.SCORES || slot.axes() == Slot.Axes.HEADS || slot.axes() == Slot.Axes.SCALES;
        return mayBeShared && count(tensor, outer) == 1 ? tensor : tensor.broadcastTo(reshaped(tensor, outer, sizes));
    }

    /** Returns whether the tensor's batch axes step evenly, so that {@link #fold} can make them one. */
    static boolean folds(Slot slot, Tensor tensor) {
        long step = 0;
        long count = 1;
        for (int axis = outerAxes(slot, tensor) - 1; axis >= 0; axis--) {
            if (count == 1) {
                step = tensor.stride(axis);
            } else if (tensor.size(axis) > 1 && tensor.stride(axis) != step * count) {
                return tensor.elements() == 0;
            }
            count *= tensor.size(axis);
        }
        return true;
    }

    static Tensor fold(Slot slot, Tensor tensor) {
        int outer = outerAxes(slot, tensor);
        return tensor.reshape(reshaped(tensor, outer, count(tensor, outer)));
    }

    /** Undoes {@link #fold}. */
    Tensor unfold(Tensor tensor) {
        return areSeveral() ? tensor.reshape(reshaped(tensor, 1, sizes)) : tensor;
    }

    private static int outerAxes(Slot slot, Tensor tensor) {
        return tensor.rank()
                - switch (slot.axes()) {
                    case QUERIES, KEYS, SCALES, SCORES -> slot.isPerRow() ? 2 : 3;
                    case HEADS, SEQUENCES, TABLES -> 1;
                    case LENGTHS -> 0;
                };
    }

    private static long count(Tensor tensor, int outer) {
        return Arrays.stream(tensor.shape(), 0, outer).reduce(1, (a, b) -> a * b);
    }

    /** Returns the tensor's shape with other sizes in place of its first axes. */
    private static long[] reshaped(Tensor tensor, int outer, long... first) {
        long[] shape = Arrays.copyOf(first, first.length + tensor.rank() - outer);
        System.arraycopy(tensor.shape(), outer, shape, first.length, tensor.rank() - outer);
        return shape;
    }
}
