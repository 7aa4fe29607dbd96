package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.DK;
import static dev.attention4j.kernels.attention.Operand.DOUT;
import static dev.attention4j.kernels.attention.Operand.DV;
import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.GradientRange;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;

/**
 * The worker of {@link HopperKeyGradients}: Sᵀ = K·Qᵀ and dPᵀ = V·dOᵀ give Pᵀ and dSᵀ, which are left factors as they
 * stand, in dV += Pᵀ·dO and dK += scale · dSᵀ·Q.
 */
sealed class KeyWorker extends Worker permits FusedWorker {
    final Rounded scoreGradient;

    private final List<Operand> results;
    private final Ring.Cursor queries;
    private final Ring.Cursor earlierQueries;
    private final ColumnStatistics statistics;
    private final I32 references;
    private final Resident k;
    private final Resident v;
    private final Accumulator scores;
    private final Accumulator gradient;
    private final Rounded weights;
    private final Accumulator dk;
    private final Accumulator dv;

    KeyWorker(ThreadBlock block) {
        super(block);
        results = block.traffic().results();
        queries = block.cursor(Q);
        earlierQueries = block.cursor(Q);
        statistics = block.statistics();
        references = ptx.of(0);
        k = resident(K, false);
        v = resident(V, false);
        scores = new Accumulator(strip, shape.columns());
        gradient = new Accumulator(strip, shape.columns());
        weights = new Rounded(ptx, shape.columns());
        scoreGradient = new Rounded(ptx, shape.columns());
        dk = new Accumulator(strip, variant.headSize());
        dv = new Accumulator(strip, variant.valueSize());
    }

    @Override
    void takeTurn(Turn turn) {
        products.awaitTurn();
        turn.ifSums(this::startSums);
        turn.ifScores(() -> {
            awaitQueries();
            startScores();
        });
        products.endTurn();
    }

    @Override
    Task begin(WorkTile job) {
        clear(dk);
        clear(dv);
        return new Rows(
                job.sequence(), strip.rows().stream().map(job.start()::plus).toList());
    }

    final void awaitQueries() {
        awaitStep(queries);
        references.set(statistics.await());
    }

    final void startSums() {
        if (results.contains(DV)) {
            products.add(dv, weights, tile(earlierQueries, DOUT));
        }
        if (results.contains(DK)) {
            products.add(dk, scoreGradient, tile(earlierQueries, Q));
        }
        products.afterwards(earlierQueries::release);
    }

    final void startScores() {
        k.timesTransposed(tile(queries, Q), scores);
        if (results.contains(DK)) {
            // This product takes over the registers of P and dS.
            products.await(scoreGradient);
            v.timesTransposed(tile(queries, DOUT), gradient);
        }
        queries.advance();
    }

    private final class Rows implements Task {
        private final SequenceInfo sequence;
        private final List<I32> keys;
        private final GradientRange range = new GradientRange(variant, dk, KeyWorker.this instanceof FusedWorker);

        Rows(SequenceInfo sequence, List<I32> keys) {
            this.sequence = sequence;
            this.keys = keys;
        }

        @Override
        public void processScores(boolean first) {
            var at = Positions.byKeys(keys, step.head(), step.start(), shape.columns());
            var rows = new Derivation.Rows(sequence, statistics::ofSlice, references.ne(0));
            var derivation = new Derivation(KeyWorker.this, scores, rows, at);
            if (results.contains(DK)) {
                derivation.differentiate(gradient);
            } else {
                derivation.toWeights();
            }
            weights.set(scores.rounded(variant.type()));
            if (results.contains(DK)) {
                scoreGradient.set(range.rounded(gradient));
            }
            statistics.slot().release();
        }

        @Override
        public void skip() {
            weights.clear();
            scoreGradient.clear();
            statistics.slot().release();
        }

        @Override
        public List<Accumulator> finish(WorkTile job) {
            range.finish();
            if (variant.has(Feature.DROPOUT)) {
                dv.scale(Scalar.DROPOUT_BOOST.asFloat(ptx));
            }
            return results.stream().map(result -> result == DK ? dk : dv).toList();
        }
    }
}
