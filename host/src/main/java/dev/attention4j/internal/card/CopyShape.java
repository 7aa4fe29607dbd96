package dev.attention4j.internal.card;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.transfer.Move;
import dev.attention4j.kernels.transfer.Parameters;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

/** A copy between tensors that a card can reach, with as few axes and as wide elements as their strides allow. */
record CopyShape(long source, long target, List<CopyShape.Axis> axes, Move move) {
    /** The most elements in one launch, since kernels count them in ints. */
    static final long MOST_ELEMENTS = 1 << 30;

    static final int MOST_AXES = 4;
    private static final int WIDEST = 16;

    /** A size, and the step in each tensor in bytes. */
    record Axis(long size, long sourceStep, long targetStep) {}

    /** Returns whether a kernel can turn the one type into the other. */
    static boolean converts(DataType from, DataType to) {
        return from == to || (from.isFloat() && to.isFloat());
    }

    static CopyShape of(Transfer transfer) {
        Tensor source = transfer.source();
        Tensor target = transfer.target();
        List<Axis> given = new ArrayList<>();
        for (int axis = 0; axis < target.rank(); axis++) {
            if (target.size(axis) > 1) {
                given.add(new Axis(target.size(axis), step(source, axis), step(target, axis)));
            }
        }
        given.sort(Comparator.comparingLong(axis -> Math.abs(axis.targetStep)));
        List<Axis> joined = new ArrayList<>(
                List.of(new Axis(1, source.type().bytes(), target.type().bytes())));
        for (Axis outer : given) {
            Axis inner = joined.getFirst();
            if (outer.sourceStep == inner.size * inner.sourceStep
                    && outer.targetStep == inner.size * inner.targetStep) {
                joined.set(0, new Axis(inner.size * outer.size, inner.sourceStep, inner.targetStep));
            } else {
                joined.addFirst(outer);
            }
        }
        long bits = Tensors.address(source) | Tensors.address(target);
        Axis row = joined.removeLast();
        for (Axis axis : joined) {
            bits |= axis.sourceStep | axis.targetStep;
        }
        Move move = move(source.type(), target.type(), bits | row.size * row.targetStep);
        joined.add(
                move instanceof Move.Bytes(int count)
                        ? new Axis(row.size * row.targetStep / count, count, count)
                        : row);
        return new CopyShape(Tensors.address(source), Tensors.address(target), joined, move);
    }

    /** Returns the widest move that divides all the byte offsets which are or-ed together in {@code bits}. */
    static Move move(DataType from, DataType to, long bits) {
        return from == to
                ? new Move.Bytes((int) Long.lowestOneBit(bits | WIDEST))
                : new Move.Converted(element(from), element(to));
    }

    static long step(Tensor tensor, int axis) {
        return tensor.stride(axis) * tensor.type().bytes();
    }

    static Element element(DataType type) {
        return switch (type) {
            case FLOAT32 -> Element.FLOAT;
            case FLOAT16 -> Element.F16;
            case BFLOAT16 -> Element.BF16;
            case BOOL, INT32, INT64, FLOAT8_E4M3, INT8 ->
                throw new IllegalArgumentException(type + " is no float type");
        };
    }

    /** Returns the bytes to copy if they lie side by side in both tensors, and else 0. */
    long plainBytes() {
        return axes.size() == 1 && move instanceof Move.Bytes(int count) ? axes.getFirst().size * count : 0;
    }

    long elements() {
        return axes.stream().mapToLong(Axis::size).reduce(1, (a, b) -> a * b);
    }

    Parameters parameters() {
        var parameters = new Parameters(2, 0);
        add(parameters, source, Axis::sourceStep);
        add(parameters, target, Axis::targetStep);
        return parameters;
    }

    private void add(Parameters parameters, long address, ToLongFunction<Axis> step) {
        parameters.add(address);
        for (int axis = axes.size(); axis < MOST_AXES; axis++) {
            parameters.axis(1, 0);
        }
        axes.forEach(axis -> parameters.axis(axis.size, step.applyAsLong(axis)));
    }
}
