package dev.attention4j.internal.check;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.reference.Naive;
import dev.attention4j.internal.reference.Precision;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Holds results against float64, element by element. The error allowed is four times the worst that plain attention in
 * the same type makes in that tensor, plus the rounding of the element's terms and of the element itself. The last two
 * keep a tiny tensor, where plain attention may be exact by luck, from failing a right kernel. An expected NaN or
 * infinity must be met exactly.
 */
public final class Judge {
    private static final int PLAIN_ERRORS = 4;
    private static final int TERM_ROUNDINGS = 2;

    private final Problem problem;
    private final Map<Slot, Tensor> exact;
    private final Map<Slot, Tensor> spreads;
    private final Map<Slot, Tensor> plain;

    /** Computes all the problem's outputs, which takes as long as two runs of the reference. */
    public Judge(Problem problem) {
        this.problem = problem;
        exact = floats(problem);
        spreads = floats(problem);
        plain = floats(problem);
        Naive.run(problem, Precision.EXACT, exact, spreads);
        Naive.run(problem, Precision.plain(problem.type()), plain, Map.of());
        exact.forEach((slot, tensor) -> Margins.fill(problem, slot, tensor));
    }

    /** Returns the worst element of each of these 4-D outputs. */
    public List<Finding> judge(Map<Slot, Tensor> actual) {
        return actual.entrySet().stream()
                .map(entry -> judge(entry.getKey(), entry.getValue()))
                .toList();
    }

    private Finding judge(Slot slot, Tensor tensor) {
        float[] actual = tensor.toFloatArray();
        float[] expected = exact.get(slot).toFloatArray();
        float[] spread = spreads.get(slot).toFloatArray();
        float[] model = plain.get(slot).toFloatArray();
        DataType stored = problem.like(slot).type();
        double term = Precision.termError(slot == Slot.LSE ? DataType.FLOAT32 : problem.type());
        double common = PLAIN_ERRORS * worstError(model, expected) + smallest(stored);
        Finding worst = Finding.none(slot);
        for (int n = 0; n < actual.length; n++) {
            double allowed = Float.isFinite(expected[n])
                    ? common + TERM_ROUNDINGS * term * spread[n] + Precision.roundoff(stored) * Math.abs(expected[n])
                    : 0;
            worst = worst.orWorse(n, actual[n], expected[n], allowed);
        }
        return worst;
    }

    private static double worstError(float[] model, float[] expected) {
        double worst = 0;
        for (int n = 0; n < model.length; n++) {
            double error = Math.abs((double) model[n] - expected[n]);
            worst = Double.isFinite(error) ? Math.max(worst, error) : worst;
        }
        return worst;
    }

    /** Returns the step between the least values of a type that a GPU keeps. */
    private static double smallest(DataType type) {
        return type == DataType.FLOAT16 ? 0x1p-24 : Float.MIN_NORMAL;
    }

    private static Map<Slot, Tensor> floats(Problem problem) {
        Map<Slot, Tensor> tensors = new EnumMap<>(Slot.class);
        problem.outputs()
                .forEach(slot -> tensors.put(
                        slot,
                        Tensor.allocate(DataType.FLOAT32, problem.like(slot).shape())));
        return tensors;
    }
}
