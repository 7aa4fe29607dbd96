package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Coverage;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;

/** The score pipeline of every pass: product, softcap, bias, ALiBi and mask. One worker's. */
final class Scorer {
    private final CpuCall job;
    private final StripVisibility visibility;
    private final Lines scores;
    private final float[] distances = new float[KERNELS.line()];
    private final int[] bits = new int[KERNELS.line()];
    private BiasStage bias;

    /** The last scores as softcap left them, if backward has asked for them. */
    private float[] capped = new float[0];

    Scorer(CpuCall job) {
        this.job = job;
        visibility = new StripVisibility(job);
        scores = Lines.allocate(job.tileKeys);
    }

    /** Returns a scorer that can also {@link #backPropagate}. */
    static Scorer forBackward(CpuCall job) {
        var scorer = new Scorer(job);
        scorer.capped = new float[scorer.softcap() > 0 ? scorer.scores.end() : 0];
        return scorer;
    }

    /** Returns a strip's scores, with −∞ for hidden keys and in spare lanes. They last until the next call. */
    Lines score(Strip strip, Tile tile) {
        Problem problem = job.problem();
        scores.reshape(tile.k().rows, strip.form.width());
        strip.form.multiply(strip.q, tile.k(), scores);
        if (softcap() > 0) {
            KERNELS.softcap(scores, softcap());
            System.arraycopy(scores.values(), 0, capped, 0, Math.min(capped.length, scores.end()));
        }
        if (problem.has(Slot.BIAS)) {
            bias = bias != null ? bias : new BiasStage(job.tileKeys);
            KERNELS.addBias(scores, bias.read(problem.tensor(Slot.BIAS), strip, tile));
        }
        if (problem.has(Slot.ALIBI_SLOPES)) {
            subtractDistance(strip, tile);
        }
        if (tile.isPartial()) {
            hide(strip, tile);
        }
        Arrays.fill(scores.values(), scores.keys() * scores.width(), scores.end(), Float.NEGATIVE_INFINITY);
        return scores;
    }

    /** Turns gradients of the last scores into gradients of their products. */
    void backPropagate(Lines gradients) {
        if (softcap() > 0) {
            KERNELS.softcapGradient(gradients, capped, softcap());
        }
    }

    void drop(Strip strip, Tile tile, Lines weights) {
        if (job.problem().dropout().isOn()) {
            KERNELS.drop(weights, job.problem().dropout(), strip.dropoutKey, tile.from());
        }
    }

    private float softcap() {
        return job.problem().settings().softcap();
    }

    private void subtractDistance(Strip strip, Tile tile) {
        for (int lane = 0; lane < distances.length; lane++) {
            distances[lane] = (float) (strip.position(lane) - tile.from() - lane / scores.width());
        }
        KERNELS.subtractDistance(scores, strip.slope, distances);
    }

    private void hide(Strip strip, Tile tile) {
        int width = scores.width();
        for (long from = tile.from(); from < tile.to(); from += Integer.SIZE) {
            long to = Math.min(from + Integer.SIZE, tile.to());
            if (visibility.coverage(strip.rows, from, to) != Coverage.FULL) {
                for (int lane = 0; lane < bits.length; lane++) {
                    bits[lane] = lane < width ? visibility.bits(strip, lane, from, to) : bits[lane - width] >>> 1;
                }
                KERNELS.hide(scores, (int) (from - tile.from()), bits);
            }
        }
    }
}
