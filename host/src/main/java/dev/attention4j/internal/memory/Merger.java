package dev.attention4j.internal.memory;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import java.util.Arrays;
import java.util.List;

/** Merges results over disjoint keys, weighting each part by its share of the softmax denominator. */
public final class Merger {
    private Merger() {}

    public static Result merge(List<Result> parts) {
        require(!parts.isEmpty(), () -> "merge needs at least one result");
        Tensor like = parts.getFirst().out();
        Checks.requireFloat("out", like);
        require(like.rank() > 0, () -> "out must have an axis of values, but is " + like);
        long[] rows = Arrays.copyOf(like.shape(), like.rank() - 1);
        for (Result part : parts) {
            Checks.requireLike("each out", part.out(), like);
            Checks.requireLike("each lse", part.lse(), Tensor.placeholder(DataType.FLOAT32, rows));
            Checks.requireOnHost("out", part.out());
            Checks.requireOnHost("lse", part.lse());
        }
        var merged = new Result(Tensor.allocate(like.type(), like.shape()), Tensor.allocate(DataType.FLOAT32, rows));
        mergeRows(parts, merged);
        return merged;
    }

    private static void mergeRows(List<Result> parts, Result merged) {
        if (merged.lse().rank() == 0) {
            mergeRow(parts, merged);
            return;
        }
        for (long n = 0; n < merged.lse().size(0); n++) {
            long index = n;
            mergeRows(parts.stream().map(part -> select(part, index)).toList(), select(merged, index));
        }
    }

    private static void mergeRow(List<Result> parts, Result merged) {
        double[] lses = parts.stream().mapToDouble(part -> part.lse().get()).toArray();
        double max = Arrays.stream(lses).max().orElseThrow();
        if (max == Double.NEGATIVE_INFINITY) {
            merged.lse().set(Float.NEGATIVE_INFINITY);
            return;
        }
        double sum = Arrays.stream(lses).map(lse -> Math.exp(lse - max)).sum();
        float[] out = new float[Math.toIntExact(merged.out().size(0))];
        for (int part = 0; part < lses.length; part++) {
            if (lses[part] != Double.NEGATIVE_INFINITY) {
                float share = (float) (Math.exp(lses[part] - max) / sum);
                float[] values = parts.get(part).out().toFloatArray();
                for (int d = 0; d < out.length; d++) {
                    out[d] += share * values[d];
                }
            }
        }
        merged.out().copyFrom(Tensor.of(out));
        merged.lse().set((float) (max + Math.log(sum)));
    }

    private static Result select(Result result, long index) {
        return new Result(result.out().select(0, index), result.lse().select(0, index));
    }
}
