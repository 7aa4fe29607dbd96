package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Coverage;
import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.ScoreProgram;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The score pipeline of every pass: the product, the score program or a bias alone, and the mask. One worker's. */
final class Scorer {
    /** Which derivatives of the score program a pass needs. */
    enum Derivatives {
        NONE,
        BY_SCORE,
        BY_BIAS,
        BY_TABLES;

        /** Returns them, with none for one that is always 1. */
        List<Expr> of(ScoreProgram program) {
            return switch (this) {
                case NONE -> List.of();
                case BY_SCORE -> unlessOne(program.byScore());
                case BY_BIAS -> unlessOne(program.byBias());
                case BY_TABLES ->
                    program.terms().stream()
                            .flatMap(term -> Stream.of(term.index(), term.partial()))
                            .toList();
            };
        }

        private static List<Expr> unlessOne(Expr derivative) {
            return derivative.equals(Expr.constant(1f)) ? List.of() : List.of(derivative);
        }
    }

    private record Known(ScoreProgram program, boolean hasBias, ProgramRun run) {}

    private static final int MOST_KNOWN = 8;
    private static final float[] NO_BIAS = {};

    private final CpuCall job;
    private final Derivatives derivatives;
    private final StripVisibility visibility;
    private final Lines scores;
    private final int[] bits = new int[KERNELS.line()];
    private BiasStage biasStage;

    /** The programs that it has run, newest last: a model's layers may take turns with several. */
    private final List<Known> known = new ArrayList<>();

    /** That of the last scores, or null if they had none. */
    private ProgramRun program;

    Scorer(CpuCall job, Derivatives derivatives) {
        this.job = job;
        this.derivatives = derivatives;
        visibility = new StripVisibility(job);
        scores = Lines.allocate(job.tileKeys);
    }

    /** Returns a strip's scores, with −∞ for hidden keys and in spare lanes. They last until the next call. */
    Lines score(Strip strip, Tile tile) {
        scores.reshape(tile.k().rows, strip.form.width());
        strip.form.multiply(strip.q, tile.k(), scores);
        tile.scaleProducts(scores);
        boolean hasBias = job.problem().has(Slot.BIAS);
        float[] bias = hasBias ? readBias(strip, tile) : NO_BIAS;
        Optional<Scoring> scoring = job.problem().scoring();
        program = scoring.isPresent() ? find(scoring.get().program(), hasBias) : null;
        if (program != null) {
            program.run(strip, tile, bias);
        } else if (hasBias) {
            KERNELS.addBias(scores, bias);
        }
        if (tile.isPartial()) {
            hide(strip, tile);
        }
        Arrays.fill(scores.values(), scores.keys() * scores.width(), scores.end(), Float.NEGATIVE_INFINITY);
        return scores;
    }

    /** Turns gradients of the last scores into those of their products, or of their bias. */
    void backPropagate(Lines gradients) {
        if (program != null && program.results() > 1) {
            KERNELS.chain(gradients, program.result(1));
        }
    }

    /** Adds what gradients of the last scores give to the tables. */
    void backPropagate(Strip strip, Lines gradients, TableSums sums) {
        for (int index = 1; index < program.results(); index += 2) {
            sums.add(strip, gradients, program.result(index), program.result(index + 1));
        }
    }

    void drop(Strip strip, Tile tile, Lines weights) {
        if (job.problem().dropout().isOn()) {
            KERNELS.drop(weights, job.problem().dropout(), strip.dropoutKey, tile.from());
        }
    }

    /** Returns the run of a program's score and, after that, its derivatives. A bias of −∞ hides its key. */
    private ProgramRun find(ScoreProgram wanted, boolean hasBias) {
        for (int n = 0; n < known.size(); n++) {
            if (known.get(n).hasBias == hasBias && known.get(n).program.equals(wanted)) {
                return known.get(n).run;
            }
        }
        Expr hidden = Expr.constant(Float.NEGATIVE_INFINITY);
        Expr score = hasBias ? Expr.BIAS.isEqual(hidden).select(hidden, wanted.value()) : wanted.value();
        List<Expr> roots =
                Stream.concat(Stream.of(score), derivatives.of(wanted).stream()).toList();
        if (known.size() == MOST_KNOWN) {
            known.removeFirst();
        }
        known.add(new Known(wanted, hasBias, new ProgramRun(job, roots, scores)));
        return known.getLast().run;
    }

    private float[] readBias(Strip strip, Tile tile) {
        biasStage = biasStage != null ? biasStage : new BiasStage(job.tileKeys);
        return biasStage.read(job.tensor(Slot.BIAS), strip, tile);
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
