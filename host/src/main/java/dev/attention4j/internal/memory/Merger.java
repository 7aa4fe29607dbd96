package dev.attention4j.internal.memory;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.base.Workers;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Merges results over disjoint keys on the host, weighting each part by its share of the softmax denominator. */
public final class Merger {
    private static final long ELEMENTS_PER_THREAD = 1 << 16;

    private final List<Result> parts;
    private final Result into;
    private final float[] sums;

    private Merger(List<Result> parts, Result into) {
        this.parts = parts;
        this.into = into;
        sums = new float[Math.toIntExact(into.out().size(into.lse().rank()))];
    }

    /** Requires usable results of the shape of {@code like}, of any float type. */
    public static void check(List<Result> results, Tensor like) {
        require(like.rank() > 0, () -> "out must have an axis of values, but is " + like);
        Tensor rows = Tensor.placeholder(DataType.FLOAT32, Arrays.copyOf(like.shape(), like.rank() - 1));
        for (Result result : results) {
            Checks.requireFloat("out", result.out());
            Checks.requireLike(
                    "each out", result.out(), Tensor.placeholder(result.out().type(), like.shape()));
            Checks.requireLike("each lse", result.lse(), rows);
            Tensors.requireUsable("out", result.out());
            Tensors.requireUsable("lse", result.lse());
        }
    }

    /** Requires a target like the parts, which is one of them or shares no memory with any. */
    public static void checkTarget(Result into, List<Result> parts) {
        check(List.of(into), parts.getFirst().out());
        for (Tensor target : List.of(into.out(), into.lse())) {
            require(
                    Segments.hasDistinctElements(target),
                    () -> "the strides of " + target + " make its elements overlap");
            for (Result part : parts) {
                require(
                        Stream.of(part.out(), part.lse())
                                .allMatch(source ->
                                        Segments.coincide(source, target) || !Segments.collide(source, target)),
                        () -> "the merged result may be one of the parts, but may not overlap one in any other way");
            }
        }
    }

    /** Merges tensors that lie anywhere, and waits. Any of the parts may be {@code into} itself. */
    public static void merge(List<Result> parts, Result into) {
        List<Result> given = parts.stream().map(Merger::shared).toList();
        Result written = shared(into);
        long rows = into.lse().elements();
        long tasks = Math.clamp(into.out().elements() / ELEMENTS_PER_THREAD, 1, Math.max(1, rows));
        long share = Math.ceilDiv(rows, tasks);
        Workers.run(Workers.cores(), tasks, () -> {
            var merger = new Merger(given, written);
            return task -> LongStream.range(task * share, Math.min(rows, (task + 1) * share))
                    .forEach(merger::mergeRow);
        });
        if (!written.equals(into)) {
            into.out().copyFrom(written.out());
            into.lse().copyFrom(written.lse());
        }
    }

    private void mergeRow(long row) {
        double max = Double.NEGATIVE_INFINITY;
        for (Result part : parts) {
            max = Math.max(max, lse(part, row));
        }
        // A row that saw no key stays empty, and so does one with an infinite sink.
        double total = Double.isInfinite(max) ? 1 : 0;
        for (int n = 0; n < parts.size() && !Double.isInfinite(max); n++) {
            total += Math.exp(lse(parts.get(n), row) - max);
        }
        Arrays.fill(sums, 0);
        for (Result part : parts) {
            if (!Double.isInfinite(max) && lse(part, row) != Float.NEGATIVE_INFINITY) {
                add(part.out(), row, (float) (Math.exp(lse(part, row) - max) / total));
            }
        }
        Copier.copyRow(Tensor.of(sums), 0, into.out(), offset(into.out(), row), sums.length);
        Elements.put(DataType.FLOAT32, into.lse().memory(), offset(into.lse(), row), (float) (max + Math.log(total)));
    }

    private void add(Tensor out, long row, float share) {
        long at = offset(out, row);
        long step = out.stride(out.rank() - 1) * out.type().bytes();
        for (int d = 0; d < sums.length; d++) {
            sums[d] += share * Elements.get(out.type(), out.memory(), at + d * step);
        }
    }

    private float lse(Result part, long row) {
        return Elements.get(DataType.FLOAT32, part.lse().memory(), offset(part.lse(), row));
    }

    private long offset(Tensor tensor, long row) {
        long elements = 0;
        long rest = row;
        for (int axis = into.lse().rank() - 1; axis >= 0; axis--) {
            elements += rest % tensor.size(axis) * tensor.stride(axis);
            rest /= tensor.size(axis);
        }
        return tensor.origin() + elements * tensor.type().bytes();
    }

    /** Returns a result that any thread can reach, as a copy if need be. */
    private static Result shared(Result result) {
        return new Result(shared(result.out()), shared(result.lse()));
    }

    private static Tensor shared(Tensor tensor) {
        return Segments.isShared(tensor) ? tensor : tensor.copyAs(tensor.type());
    }
}
