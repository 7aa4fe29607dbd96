package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.DK;
import static dev.attention4j.kernels.attention.Operand.DOUT;
import static dev.attention4j.kernels.attention.Operand.DV;
import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.STATISTICS;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.Sequence;
import dev.attention4j.kernels.attention.Statistics;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Shared;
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
        var feeds = List.of(new Traffic.Feed(List.of(Q, DOUT), addsQueries ? 2 : 3, 4), new Traffic.Feed(List.of(STATISTICS), 2, 4));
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
        private final Ring.Cursor statistics;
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
            queries = block.feeds().get(0).cursor();
            earlierQueries = block.feeds().get(0).cursor();
            statistics = block.feeds().get(1).cursor();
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
        void multiply(Turn turn) {
            if (share.isPresent() || shape.knob(256)) {
                if (turn.sums()) {
                    products.awaitTurn();
                    if (values) products.add(dv, weights, tile(earlierQueries, DOUT));
                    products.add(dk, scoreGradient, tile(earlierQueries, Q));
                    share.ifPresent(dq -> dq.multiply(residentOfSums(K)));
                    products.endTurn();
                    products.await(share.isPresent() ? 1 : 0);
                    earlierQueries.release();
                    products.await(0);
                    if (!shape.knob(512)) share.ifPresent(dq -> dq.add(sequence, step));
                }
                if (turn.scores()) {
                    queries.awaitFull();
                    step.set(Step.in(queries));
                    products.awaitTurn();
                    k.timesTransposed(tile(queries, Q), scores);
                    v.timesTransposed(tile(queries, DOUT), gradient);
                    products.endTurn();
                    queries.advance();
                    statistics.awaitFull();
                    products.await(0);
                }
                return;
            }
            if (turn.scores()) {
                queries.awaitFull();
                step.set(Step.in(queries));
            }
            products.awaitTurn();
            if (turn.sums() && values) {
                products.add(dv, weights, tile(earlierQueries, DOUT));
            }
            if (turn.sums() && keys) {
                products.add(dk, scoreGradient, tile(earlierQueries, Q));
            }
            if (turn.scores()) {
                k.timesTransposed(tile(queries, Q), scores);
            }
            boolean more = turn.scores() && keys;
            if (shape.knob(4) || !more) products.endTurn();
            if (turn.sums()) {
                // The last product takes over the registers of P and dS.
                products.await(turn.scores() && !shape.knob(128) ? 1 : 0);
                earlierQueries.release();
            }
            if (more) {
                v.timesTransposed(tile(queries, DOUT), gradient);
                if (!shape.knob(4)) products.endTurn();
            }
            if (turn.scores()) {
                queries.advance();
                statistics.awaitFull();
                products.await(0);
            }
        }

        private void weighSlice(ScoreGradient slice, int first) {
            Shared rows = statistics.buffer().plus(first * Statistics.bytes(variant));
            List<Statistics> columns = Statistics.ofColumns(variant, rows, Fragment.SIZE);
            slice.weigh(columns);
            if (keys) {
                Accumulator part = gradient.slice(first);
                slice.differentiate(part, columns);
                slice.uncap(part);
                scoreGradient.set(first, part.rounded(variant.type()).at(0, 0));
            } else {
                slice.drop(columns);
            }
            weights.set(first, scores.slice(first).rounded(variant.type()).at(0, 0));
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
                    var tile = new ScoreGradient(job.sequence(), scores, at, step.isPartial());
                    for (int column = 0; column < shape.columns(); column += Fragment.SIZE) {
                        weighSlice(tile.slice(column), column);
                    }
                    share.ifPresent(dq -> dq.contribute(scoreGradient, strip));
                    statistics.release();
                }

                @Override
                public void skip() {
                    weights.clear();
                    scoreGradient.clear();
                    share.ifPresent(dq -> dq.contribute(scoreGradient, strip));
                    statistics.release();
                }

                @Override
                public List<Accumulator> finish(Job same) {
                    share.ifPresent(QueryShare::finishJob);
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
