package dev.attention4j.internal.card;

import dev.attention4j.DataType;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Quantizing;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.transfer.Append;
import dev.attention4j.kernels.transfer.Gather;
import dev.attention4j.kernels.transfer.MergePair;
import dev.attention4j.kernels.transfer.Move;
import dev.attention4j.kernels.transfer.NextRow;
import dev.attention4j.kernels.transfer.Parameters;
import dev.attention4j.kernels.transfer.QuantizingAppend;
import dev.attention4j.kernels.transfer.StridedCopy;
import dev.attention4j.kernels.transfer.SumAxis;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Launches the kernels that move data on one stream, among tensors that the card can reach. */
public final class Movers {
    /** Up to here a kernel is quicker than the copy engine, which takes microseconds to start. */
    private static final long SMALL_BYTES = 128 << 10;

    private record Small(long source, long target, long bytes) {
        boolean touches(long address, long length) {
            return target < address + length && address < target + bytes;
        }
    }

    private final Card card;
    private final long stream;
    private final List<Small> heldBack = new ArrayList<>();

    Movers(Card card, long stream) {
        this.card = card;
        this.stream = stream;
    }

    /** Adds a tensor of at most four axes to a kernel's parameters, with axes of size 1 after its own. */
    public static Parameters add(Parameters parameters, Tensor tensor) {
        parameters.add(Tensors.address(tensor));
        for (int axis = 0; axis < CopyShape.MOST_AXES; axis++) {
            boolean exists = axis < tensor.rank();
            parameters.axis(exists ? tensor.size(axis) : 1, exists ? CopyShape.step(tensor, axis) : 0);
        }
        return parameters;
    }

    /** Copies, but holds a small copy back to share a launch with the next ones. */
    void copy(Transfer transfer) {
        if (transfer.isPlain()) {
            copy(
                    Tensors.address(transfer.source()),
                    Tensors.address(transfer.target()),
                    Tensors.bytes(transfer.target()));
            return;
        }
        CopyShape shape = CopyShape.of(transfer);
        if (shape.plainBytes() > 0) {
            copy(shape.source(), shape.target(), shape.plainBytes());
        } else if (shape.axes().size() > CopyShape.MOST_AXES || shape.elements() > CopyShape.MOST_ELEMENTS) {
            transfer.split(transfer.target().elements() / 2, this::copy);
        } else {
            launch(new StridedCopy(shape.move()), Math.ceilDiv(shape.elements(), Move.THREADS), shape.parameters());
        }
    }

    /** See {@link WorkQueue#scatter}. The tokens have fewer than 2³⁰ elements. */
    void scatter(Transfer keys, Transfer values, Tensor rows) {
        Parameters parameters = add(new Parameters(5, 0), rows);
        var recipe = new Append(
                addTokens(parameters, keys),
                addTokens(parameters, values),
                card.device().chainsKernels());
        long moves = Math.max(
                keys.source().elements() / width(recipe.keys(), keys),
                values.source().elements() / width(recipe.values(), values));
        launch(recipe, Math.ceilDiv(moves, Move.THREADS), parameters);
    }

    /** The same for 8-bit pages. */
    void scatter(Quantizing tokens, Tensor rows) {
        Transfer keys = tokens.keys();
        Transfer values = tokens.values().orElse(keys);
        var parameters = new Parameters(QuantizingAppend.TENSORS, 0);
        List.of(
                        rows,
                        keys.source(),
                        keys.target(),
                        tokens.keyScales(),
                        values.source(),
                        values.target(),
                        tokens.valueScales())
                .forEach(tensor -> add(parameters, tensor));
        var recipe = new QuantizingAppend(
                CopyShape.element(keys.source().type()),
                tokens.values().map(own -> CopyShape.element(own.source().type())),
                keys.target().type() == DataType.INT8 ? Element.INT8 : Element.E4M3,
                tokens.ownScales(),
                card.device().chainsKernels());
        launch(recipe, Math.ceilDiv(keys.source().size(0) * keys.source().size(1), QuantizingAppend.ROWS), parameters);
    }

    /** Sums {@code [outer,count,inner]} into f32 {@code [outer,1,inner]}. */
    void sum(Tensor terms, Tensor sums) {
        int axis = sums.size(0) > 1 ? 0 : 2;
        long size = sums.size(axis);
        if (sums.elements() > CopyShape.MOST_ELEMENTS) {
            sum(terms.slice(axis, 0, size / 2), sums.slice(axis, 0, size / 2));
            sum(terms.slice(axis, size / 2, size), sums.slice(axis, size / 2, size));
        } else {
            var recipe = new SumAxis(CopyShape.element(terms.type()));
            launch(recipe, Math.ceilDiv(sums.elements(), Move.THREADS), add(add(new Parameters(2, 0), terms), sums));
        }
    }

    void nextRow(Tensor counter, Tensor table, Tensor row) {
        launch(new NextRow(), 1, add(add(add(new Parameters(3, 0), counter), table), row));
    }

    void merge(Result first, Result second, Result into) {
        List<Result> all = List.of(first, second, into);
        Tensor rows = into.lse();
        if (rows.rank() >= CopyShape.MOST_AXES || rows.elements() > CopyShape.MOST_ELEMENTS) {
            long size = rows.size(0);
            List<UnaryOperator<Tensor>> parts = size == 1
                    ? List.of(tensor -> tensor.select(0, 0))
                    : List.of(tensor -> tensor.slice(0, 0, size / 2), tensor -> tensor.slice(0, size / 2, size));
            parts.forEach(part -> merge(viewed(first, part), viewed(second, part), viewed(into, part)));
        } else if (rows.rank() < CopyShape.MOST_AXES - 1) {
            UnaryOperator<Tensor> lift = tensor -> tensor.insertAxis(0);
            merge(viewed(first, lift), viewed(second, lift), viewed(into, lift));
        } else {
            var parameters = new Parameters(6, 0);
            all.forEach(result -> add(add(parameters, result.out()), result.lse()));
            List<Element> types = all.stream()
                    .map(result -> CopyShape.element(result.out().type()))
                    .toList();
            var recipe = new MergePair(types.get(0), types.get(1), types.get(2));
            launch(recipe, Math.ceilDiv(rows.elements(), MergePair.ROWS), parameters);
        }
    }

    void flush() {
        if (heldBack.isEmpty()) {
            return;
        }
        var parameters = new Parameters(0, 3 * Gather.COPIES);
        long words = 0;
        for (Small copy : heldBack) {
            parameters.add(copy.source).add(copy.target).add(copy.bytes / Integer.BYTES);
            words = Math.max(words, copy.bytes / Integer.BYTES);
        }
        heldBack.clear();
        launch(new Gather(card.device().chainsKernels()), Math.ceilDiv(words, Move.THREADS), parameters);
    }

    private void copy(long source, long target, long bytes) {
        if (bytes <= SMALL_BYTES && (source | target | bytes) % Integer.BYTES == 0) {
            holdBack(new Small(source, target, bytes));
        } else {
            flush();
            card.context().copy(source, target, bytes, stream);
        }
    }

    private void holdBack(Small copy) {
        boolean apart = heldBack.size() < Gather.COPIES;
        for (Small other : heldBack) {
            apart &= !other.touches(copy.source, copy.bytes)
                    && !other.touches(copy.target, copy.bytes)
                    && !copy.touches(other.source, other.bytes);
        }
        if (!apart) {
            flush();
        }
        heldBack.add(copy);
    }

    private void launch(KernelRecipe recipe, long blocks, Parameters parameters) {
        flush();
        if (blocks > 0) {
            card.mover(recipe).launch((int) blocks, parameters.bytes(), stream);
        }
    }

    private static Move addTokens(Parameters parameters, Transfer transfer) {
        Tensor tokens = transfer.source();
        Tensor pages = transfer.target();
        long bits = Tensors.address(tokens)
                | Tensors.address(pages)
                | tokens.size(2) * tokens.type().bytes();
        for (int axis = 0; axis < 3; axis++) {
            bits |= CopyShape.step(pages, axis) | (axis < 2 ? CopyShape.step(tokens, axis) : 0);
        }
        Move move = CopyShape.move(
                tokens.type(),
                pages.type(),
                tokens.stride(2) == 1 ? bits : tokens.type().bytes());
        int width = width(move, transfer);
        parameters.add(Tensors.address(tokens)).axis(1, 0);
        addAxes(parameters, tokens, width);
        addAxes(parameters.add(Tensors.address(pages)), pages, width);
        return move;
    }

    private static void addAxes(Parameters parameters, Tensor tensor, int width) {
        for (int axis = 0; axis < tensor.rank(); axis++) {
            int factor = axis == tensor.rank() - 1 ? width : 1;
            parameters.axis(tensor.size(axis) / factor, CopyShape.step(tensor, axis) * factor);
        }
    }

    /** Returns the elements in one move. */
    private static int width(Move move, Transfer transfer) {
        return move instanceof Move.Bytes(int count)
                ? count / transfer.target().type().bytes()
                : 1;
    }

    private static Result viewed(Result result, UnaryOperator<Tensor> view) {
        return new Result(view.apply(result.out()), view.apply(result.lse()));
    }
}
