package dev.attention4j.cli.check;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.plan.Chunk;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Checks the keys' gradients in linear time. Whatever the weights W and the scores' gradients S are, out = W·v and dv =
 * Wᵀ·dout, while dq = S·k and dk = Sᵀ·q. So in each column, Σ dv·v = Σ dout·out and Σ dk·k = Σ dq·q, summed over the rows
 * of one key head. On signed data an element that is wrong upsets its sum.
 */
final class Balance {
    private static final double ALLOWED_F32 = 0x1p-14;
    private static final double ALLOWED_16_BIT = 0x1p-6;

    /** The products of two tensors, summed down each column, and the sum of all their squares. */
    private record Sums(List<Double> columns, double squares) {
        static Sums of(Tensor one, Tensor other, long rows) {
            float[] left = one.slice(2, 0, rows).toFloatArray();
            float[] right = other.slice(2, 0, rows).toFloatArray();
            double[] columns = new double[(int) one.size(3)];
            double squares = 0;
            for (int n = 0; n < left.length; n++) {
                double product = (double) left[n] * right[n];
                columns[n % columns.length] += product;
                squares += product * product;
            }
            return new Sums(Arrays.stream(columns).boxed().toList(), squares);
        }
    }

    private Balance() {}

    /** Checks a chunk that is one key head of one sequence, with all its query heads. With no out, dv is left out. */
    static List<Finding> of(Chunk group, Map<Slot, Tensor> outputs) {
        Problem part = group.problem();
        Sequence sequence = part.sequence(0);
        double allowed = part.type() == DataType.FLOAT32 ? ALLOWED_F32 : ALLOWED_16_BIT;
        Sums byKeys = Sums.of(group.view(Slot.DK, outputs.get(Slot.DK)), part.tensor(Slot.K), sequence.keyLength());
        Sums byQueries =
                Sums.of(group.view(Slot.DQ, outputs.get(Slot.DQ)), part.tensor(Slot.Q), sequence.queryLength());
        Finding keys = compare(Slot.DK, byKeys, byQueries, allowed);
        if (!outputs.containsKey(Slot.OUT)) {
            return List.of(keys);
        }
        Sums byValues = Sums.of(group.view(Slot.DV, outputs.get(Slot.DV)), part.tensor(Slot.V), sequence.keyLength());
        Sums byOut =
                Sums.of(group.view(Slot.OUT, outputs.get(Slot.OUT)), part.tensor(Slot.DOUT), sequence.queryLength());
        return List.of(compare(Slot.DV, byValues, byOut, allowed), keys);
    }

    /** Returns a finding on the column that is furthest off, whose share is that of all columns together. */
    private static Finding compare(Slot slot, Sums actual, Sums expected, double allowed) {
        double squares = 0;
        int worst = 0;
        for (int d = 0; d < actual.columns.size(); d++) {
            double error = actual.columns.get(d) - expected.columns.get(d);
            squares += error * error;
            worst = Math.abs(error) > Math.abs(actual.columns.get(worst) - expected.columns.get(worst)) ? d : worst;
        }
        double share = squares == 0 ? 0 : Math.sqrt(squares / Math.max(actual.squares, expected.squares)) / allowed;
        return new Finding(
                slot,
                0,
                Double.isNaN(share) ? Double.POSITIVE_INFINITY : share,
                worst,
                actual.columns.get(worst).floatValue(),
                expected.columns.get(worst).floatValue());
    }
}
