package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.DK;
import static dev.attention4j.kernels.attention.Operand.DOUT;
import static dev.attention4j.kernels.attention.Operand.DV;
import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.Sequence;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;
import java.util.Optional;

/**
 * dV = Pᵀ·dO and dK = scale · dSᵀ·Q, or one of them. A job is a tile of one key head's keys, and its steps are tiles of
 * queries, head by head through the group. Scores are transposed, so that P and dS are left factors as they stand.
 */
public record HopperKeyGradients(Variant variant, Shape shape, boolean keys, boolean values, boolean addsQueries) implements HopperRecipe {
    @Override
    public Traffic traffic() {
        var feeds = List.of(new Traffic.Feed(List.of(Q, DOUT), addsQueries ? 2 : 3));
        List<Operand> results = keys && values ? List.of(DK, DV) : List.of(keys ? DK : DV);
        return new Traffic(variant, shape, keys ? List.of(K, V) : List.of(K), results, feeds, addsQueries ? QueryShare.sharedBytes(shape) : 0);
    }

    @Override
    public Kernel build() {
        return Block.build("hopper_dkv", traffic(), block -> new KeyWorker(block, keys, values, addsQueries));
    }

    private static final class KeyWorker extends Worker {
        private final boolean keys;
        private final boolean values;
        private final Ring.Cursor queries;
        private final Ring.Cursor earlierQueries;
        private final ColumnStatistics statistics;
        private final Resident k;
        private final Resident v;
        private final Accumulator scores;
        private final Accumulator gradient;
        private final Rounded weights;
        private final Rounded scoreGradient;
        private final Accumulator dk;
        private final Accumulator dv;

        private final Optional<QueryShare> share;
        private Sequence sequence;

        KeyWorker(Block block, boolean keys, boolean values, boolean addsQueries) {
            super(block);
            share = addsQueries ? Optional.of(new QueryShare(block, products)) : Optional.empty();
            this.keys = keys;
            this.values = values;
            queries = block.cursor(0);
            earlierQueries = block.cursor(0);
            statistics = block.statistics();
            k = resident(K, shape.knob(2));
            v = keys ? resident(V, shape.knob(64)) : k;
            scores = new Accumulator(strip, shape.columns());
            gradient = new Accumulator(strip, shape.columns());
            weights = new Rounded(ptx, shape.columns());
            scoreGradient = new Rounded(ptx, shape.columns());
            dk = new Accumulator(strip, variant.headSize());
            dv = new Accumulator(strip, variant.valueSize());
        }

        @Override
        void takeTurn(Turn turn) {
            if (share.isPresent()) {
                if (turn.sums()) {
                    products.awaitTurn();
                    startSums();
                    share.get().multiply(residentOfSums(K));
                    products.endTurn();
                    share.get().add(sequence, step);
                }
                if (turn.scores()) {
                    awaitStep(queries);
                    products.awaitTurn();
                    startScores();
                }
            } else if (shape.knob(4)) {
                if (turn.scores()) awaitStep(queries);
                products.awaitTurn();
                if (turn.scores()) startScores();
                if (turn.sums()) startSums();
            } else {
                products.awaitTurn();
                if (turn.sums()) startSums();
                if (turn.scores()) {
                    awaitStep(queries);
                    startScores();
                }
            }
            if (share.isEmpty() || turn.scores()) products.endTurn();
            if (turn.sums()) share.ifPresent(QueryShare::awaitOther);
            if (turn.scores()) statistics.slot().awaitFull();
        }

        private void startSums() {
            if (values) {
                products.add(dv, weights, tile(earlierQueries, DOUT));
            }
            if (keys) {
                products.add(dk, scoreGradient, tile(earlierQueries, Q));
            }
            products.afterwards(earlierQueries::release);
        }

        private void startScores() {
            k.timesTransposed(tile(queries, Q), scores);
            if (keys) {
                // The last product takes over the registers of P and dS.
                if (!shape.knob(256)) products.await(scoreGradient);
                v.timesTransposed(tile(queries, DOUT), gradient);
            }
            queries.advance();
        }

        @Override
        Task begin(Job job) {
            List<I32> rows = strip.rows().stream().map(job.start()::plus).toList();
            sequence = job.sequence();
            dk.update((_, _, _) -> ptx.of(0f));
            dv.update((_, _, _) -> ptx.of(0f));
            return new Task() {
                @Override
                public void weigh(boolean first) {
                    var at = Positions.byKeys(rows, step.head(), step.start(), shape.columns());
                    Pred hasReferences = statistics.hasReferences();
                    products.await(scores);
                    var tile = new ScoreGradient(job.sequence(), scores, at, step.isPartial());
                    var derivation = new Derivation(products, shape, tile, statistics::ofSlice);
                    derivation.subtractReferences(hasReferences);
                    if (keys) {
                        derivation.differentiate(gradient);
                    } else {
                        derivation.weigh();
                    }
                    products.awaitOnlyNow(keys ? scoreGradient : weights);
                    weights.set(scores.rounded(variant.type()));
                    if (keys) {
                        scoreGradient.set(gradient.rounded(variant.type()));
                    }
                    share.ifPresent(dq -> dq.contribute(scoreGradient, strip));
                    statistics.slot().release();
                }

                @Override
                public void skip() {
                    weights.clear();
                    scoreGradient.clear();
                    share.ifPresent(dq -> dq.contribute(scoreGradient, strip));
                    statistics.slot().release();
                }

                @Override
                public List<Accumulator> finish(Job same) {
                    dk.scale(Scalar.SCALE.asFloat(ptx));
                    if (variant.has(Feature.DROPOUT)) {
                        dv.scale(Scalar.DROPOUT_BOOST.asFloat(ptx));
                    }
                    return keys && values ? List.of(dk, dv) : List.of(keys ? dk : dv);
                }
            };
        }
    }
}
