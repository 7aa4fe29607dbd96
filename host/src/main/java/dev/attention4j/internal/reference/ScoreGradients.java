package dev.attention4j.internal.reference;

import dev.attention4j.DataType;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.reference.Weights.Place;

/**
 * The gradients of one query's scores, {@code w · (dw − Σ dout·out)}, each with a size: a right engine's error in it is
 * a rounding of that size. The difference may cancel. In float32 the size is that of its two sides; in 16 bits they
 * must have twice the type's digits, so that little counts but the rounding of the weights and of the gradient itself.
 */
final class ScoreGradients {
    private final Precision precision;
    private final Weights weights;
    private final double[] dweights;
    private final double delta;
    private final double deltaSize;

    /** How far rounding the weights moves delta, if out is divided by the sum of the rounded weights. */
    private final double deltaSpread;

    /** The error of the difference's two sides, in roundings of the problem's type: 1 in float32. */
    private final double sideError;

    ScoreGradients(
            Problem problem,
            Precision precision,
            Place place,
            Weights weights,
            float[] dout,
            float[][] values,
            Sums out) {
        this.precision = precision;
        this.weights = weights;
        double dlse = problem.has(Slot.DLSE) ? place.number(problem, Slot.DLSE) : 0;
        double sum = -dlse;
        double squares = dlse * dlse;
        for (int d = 0; d < dout.length; d++) {
            sum = precision.result(sum + dout[d] * out.values[d]);
            squares += dout[d] * dout[d] * (out.squares[d] + out.values[d] * out.values[d]);
        }
        delta = sum;
        deltaSize = Math.sqrt(squares);
        dweights = new double[values.length];
        double spread = 0;
        for (int key = 0; key < values.length; key++) {
            if (weights.isVisible(key)) {
                dweights[key] = weights.dropout(key) * precision.dot(dout, values[key]);
                double moved = weights.of(key) * (dweights[key] - delta - dlse);
                spread += moved * moved;
            }
        }
        deltaSpread = Math.sqrt(spread);
        double rounding = Precision.termError(problem.type());
        sideError = Math.max(rounding, Precision.termError(DataType.FLOAT32) / rounding);
    }

    double of(int key) {
        return precision.result(weights.of(key) * (dweights[key] - delta));
    }

    double size(int key) {
        return weights.of(key) * sizeOfDifference(dweights[key]);
    }

    double ofSink() {
        return -weights.ofSink() * delta;
    }

    double sizeOfSink() {
        return weights.ofSink() * sizeOfDifference(0);
    }

    private double sizeOfDifference(double dweight) {
        double sides = Math.abs(dweight) + deltaSize;
        return sideError == 1 ? sides : Math.abs(dweight - delta) + deltaSpread + sideError * sides;
    }
}
