package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Coverage;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Range;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;
import java.util.Optional;

/** The score pipeline of every pass: product, softcap, bias, ALiBi and mask. One worker's. */
final class Scorer {
    private final Problem problem;
    private final Visibility visibility;
    private final float softcap;
    private final boolean alibi;
    private final Optional<Stage> biasStage;
    private final float[] values;

    /** The last scores as softcap left them, for backward. */
    private final float[] capped;

    private final float[] distances = new float[KERNELS.line()];
    private final int[] bits = new int[KERNELS.line()];

    Scorer(Problem problem, int blockN) {
        this.problem = problem;
        visibility = new Visibility(problem);
        softcap = problem.settings().softcap();
        alibi = problem.has(Slot.ALIBI_SLOPES);
        biasStage = Optional.ofNullable(problem.tensor(Slot.BIAS)).map(bias -> new Stage(bias, KERNELS.line(), blockN));
        values = allocate(blockN);
        capped = softcap > 0 && !problem.gradients().isEmpty() ? allocate(blockN) : new float[0];
    }

    /** Allocates room for the products of a strip of either form with a tile. */
    static float[] allocate(int blockN) {
        return new float[2 * (blockN + 1) * KERNELS.line()];
    }

    /** Returns a strip's scores, with −∞ for hidden keys and in spare lanes. They last until the next call. */
    Lines score(Strip strip, Tile tile) {
        Lines scores = strip.lines(values, tile.k().rows());
        strip.form.multiply(strip.q, tile.k(), scores);
        if (softcap > 0) {
            KERNELS.softcap(scores, softcap);
            System.arraycopy(values, 0, capped, 0, Math.min(capped.length, scores.count() * KERNELS.line()));
        }
        if (biasStage.isPresent()) {
            addBias(strip, tile.keys(), scores);
        }
        if (alibi) {
            subtractDistance(strip, tile.keys(), scores);
        }
        if (tile.partial()) {
            hide(strip, tile.keys(), scores);
        }
        Arrays.fill(values, scores.keys() * scores.width(), scores.count() * KERNELS.line(), Float.NEGATIVE_INFINITY);
        return scores;
    }

    /** Turns gradients of the last scores into gradients of their products. */
    void backPropagate(Lines gradients) {
        if (softcap > 0) {
            KERNELS.softcapGradient(gradients, capped, softcap);
        }
    }

    void drop(Strip strip, Tile tile, Lines weights) {
        if (problem.dropout().isOn()) {
            KERNELS.drop(weights, problem.dropout(), strip.dropoutKey, tile.keys().from());
        }
    }

    private void addBias(Strip strip, Range keys, Lines scores) {
        Tensor tensor = problem.tensor(Slot.BIAS);
        Stage stage = biasStage.orElseThrow();
        for (int row = 0; row < strip.count(); row++) {
            long offset = Elements.offset(tensor, strip.rows().batch(), strip.head[row], strip.query[row], keys.from());
            stage.fetchElements(row, offset, scores.keys());
        }
        Matrix bias = stage.fetched(strip.count());
        for (int key = 0; key < scores.keys(); key++) {
            for (int row = 0; row < bias.rows(); row++) {
                values[key * scores.width() + row] += bias.get(row, key);
            }
        }
    }

    private void subtractDistance(Strip strip, Range keys, Lines scores) {
        for (int lane = 0; lane < distances.length; lane++) {
            distances[lane] = (float) (strip.position(lane) - keys.from() - lane / scores.width());
        }
        KERNELS.subtractDistance(scores, strip.slope, distances);
    }

    private void hide(Strip strip, Range keys, Lines scores) {
        for (long from = keys.from(); from < keys.to(); from += Integer.SIZE) {
            Range word = new Range(from, Math.min(from + Integer.SIZE, keys.to()));
            if (visibility.coverage(strip.rows(), word) != Coverage.FULL) {
                for (int lane = 0; lane < bits.length; lane++) {
                    int width = scores.width();
                    bits[lane] = lane < width ? visibility.bits(strip, lane, word) : bits[lane - width] >>> 1;
                }
                KERNELS.hide(scores, (int) (from - keys.from()), bits);
            }
        }
    }
}
