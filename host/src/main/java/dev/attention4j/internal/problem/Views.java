package dev.attention4j.internal.problem;

import dev.attention4j.Layout;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Tensors;

/** Turns the caller's tensors into the 4-D views that {@link Slot} describes, and back. */
public final class Views {
    private final Layout layout;
    private final Storage storage;
    private final BatchAxes batch;
    private final StandIns standIns;

    /** Serves tensors that have no batch axis to fold or to broadcast. */
    public Views(Layout layout, Storage storage) {
        this(layout, storage, BatchAxes.NONE, StandIns.HOST);
    }

    Views(Layout layout, Storage storage, BatchAxes batch, StandIns standIns) {
        this.layout = layout;
        this.storage = storage;
        this.batch = batch;
        this.standIns = standIns;
    }

    /** Returns the engines' view of an input whose shape has been checked, or else of a copy. */
    public Tensor inward(Slot slot, Tensor tensor) {
        return arrange(slot, withOneBatchAxis(slot, tensor));
    }

    /** Returns the caller's view of a tensor shaped as out or lse. */
    public Tensor outward(Slot slot, Tensor view) {
        return batch.unfold(restore(slot, view));
    }

    /** Returns an input, or else a copy, with its batch axes made one and the others as they are. */
    Tensor withOneBatchAxis(Slot slot, Tensor tensor) {
        if (batch.suits(slot, tensor)) {
            return tensor;
        }
        Tensor spread = batch.spread(slot, tensor);
        return BatchAxes.fold(slot, BatchAxes.folds(slot, spread) ? spread : standIns.forInput(slot, spread));
    }

    /** Returns the engines' view of an output whose shape has been checked, or else of a stand-in. */
    Tensor target(Slot slot, Tensor output) {
        if (!needsStandIn(slot, output)) {
            return inward(slot, output);
        }
        long[] shape = batch.spread(slot, output).shape();
        return arrange(slot, BatchAxes.fold(slot, standIns.forOutput(slot, output, shape)));
    }

    /** Completes an output from its {@link #target}, which an engine has written. */
    void deliver(Slot slot, Tensor target, Tensor output) {
        if (needsStandIn(slot, output)) {
            standIns.deliver(
                    restore(slot, target).reshape(batch.spread(slot, output).shape()), output);
        }
    }

    private boolean needsStandIn(Slot slot, Tensor output) {
        if (batch.suits(slot, output)) {
            return false;
        }
        Tensor spread = batch.spread(slot, output);
        return spread.elements() != output.elements() || !BatchAxes.folds(slot, spread);
    }

    /** Returns the 4-D view of a tensor that has at most one batch axis. */
    Tensor arrange(Slot slot, Tensor tensor) {
        return switch (slot.axes()) {
            case QUERIES, KEYS, SCALES -> Tensors.withFourAxes(tensor, slot.isPerRow() ? 1 : 0, swaps(slot));
            case SCORES, LENGTHS, TABLES -> Tensors.withFourAxes(tensor, 0, false);
            case HEADS -> Tensors.withFourAxes(tensor, 2, false);
            case SEQUENCES -> tensor.insertAxis(1).insertAxis(1);
        };
    }

    /** Undoes {@link #arrange} for an output. */
    private Tensor restore(Slot slot, Tensor view) {
        if (slot.axes() != Slot.Axes.QUERIES && slot.axes() != Slot.Axes.KEYS) {
            return view;
        }
        Tensor swapped = swaps(slot) ? view.transpose(1, 2) : view;
        Tensor tensor = isPacked(slot) ? swapped.select(0, 0) : swapped;
        return slot.isPerRow() ? tensor.select(tensor.rank() - 1, 0) : tensor;
    }

    private boolean isPacked(Slot slot) {
        return slot.axes() == Slot.Axes.QUERIES ? storage.packedQueries() : storage.packedKeys();
    }

    private boolean swaps(Slot slot) {
        return isPacked(slot) || layout == Layout.BSHD;
    }
}
