package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;
import java.util.Optional;

/** The score pipeline of every pass: product, softcap, bias, ALiBi and mask. One worker's. */
final class Scorer {
    private final Problem problem;
    private final StripVisibility visibility;
    private final float softcap;
    private final boolean alibi;
    private final Optional<BiasStage> bias;

    /** The last scores as softcap left them, for backward. */
    private final float[] capped;

    private final float[] distances = new float[KERNELS.line()];
    private final int[] bits = new int[KERNELS.line()];
    private Lines scores;

    Scorer(Problem problem, int blockN) {
        this.problem = problem;
        visibility = new StripVisibility(problem);
        softcap = problem.settings().softcap();
        alibi = problem.has(Slot.ALIBI_SLOPES);
        bias = problem.has(Slot.BIAS) ? Optional.of(new BiasStage(problem, blockN)) : Optional.empty();
        scores = Lines.allocate(blockN);
        capped = softcap > 0 && !problem.gradients().isEmpty() ? new float[scores.end()] : new float[0];
    }

    /** Returns a strip's scores, with −∞ for hidden keys and in spare lanes. They last until the next call. */
    Lines score(Strip strip, Tile tile) {
        scores = scores.reshaped(tile.k().rows, strip.form.width());
        strip.form.multiply(strip.q, tile.k(), scores);
        if (softcap > 0) {
            KERNELS.softcap(scores, softcap);
            System.arraycopy(scores.values(), 0, capped, 0, Math.min(capped.length, scores.end()));
        }
        if (bias.isPresent()) {
            KERNELS.add(scores, bias.get().read(strip, tile.keys()));
        }
        if (alibi) {
            subtractDistance(strip, tile.keys());
        }
        if (tile.partial()) {
            hide(strip, tile.keys());
        }
        Arrays.fill(scores.values(), scores.keys() * scores.width(), scores.end(), Float.NEGATIVE_INFINITY);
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
            KERNELS.drop(
                    weights, problem.dropout(), strip.dropoutKey, tile.keys().from());
        }
    }

    private void subtractDistance(Strip strip, Range keys) {
        for (int lane = 0; lane < distances.length; lane++) {
            distances[lane] = (float) (strip.position(lane) - keys.from() - lane / scores.width());
        }
        KERNELS.subtractDistance(scores, strip.slope, distances);
    }

    private void hide(Strip strip, Range keys) {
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
