package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.DOUT;
import static dev.attention4j.kernels.attention.Operand.DQ;
import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.ScoreGradient;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.Statistics;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.support.Delta;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;

/** dQ = scale · dS·K, repeatably. A job is a tile of one head's queries, and its steps are tiles of keys. */
public record HopperQueryGradient(Variant variant, Shape shape) implements HopperRecipe {
    @Override
    public Traffic traffic() {
        var feeds = List.of(new Traffic.Feed(List.of(K), 3), new Traffic.Feed(List.of(V), 2));
        return new Traffic(variant, shape, List.of(Q, DOUT), List.of(DQ), feeds, 0);
    }

    @Override
    public boolean completesStatistics() {
        return shape.knob(8192);
    }

    @Override
    public Kernel build() {
        return Block.build("hopper_dq", traffic(), QueryWorker::new);
    }

    private static final class QueryWorker extends Worker {
        private final Ring.Cursor keys;
        private final Ring.Cursor earlierKeys;
        private final Ring.Cursor values;
        private final Resident q;
        private final Resident dout;
        private final Accumulator scores;
        private final Accumulator gradient;
        private final Rounded scoreGradient;
        private final Accumulator dq;

        QueryWorker(Block block) {
            super(block);
            keys = block.cursor(0);
            earlierKeys = block.cursor(0);
            values = block.cursor(1);
            q = resident(Q, shape.knob(2));
            dout = resident(DOUT, shape.knob(64));
            scores = new Accumulator(strip, shape.columns());
            gradient = new Accumulator(strip, shape.columns());
            scoreGradient = new Rounded(ptx, shape.columns());
            dq = new Accumulator(strip, variant.headSize());
        }

        @Override
        void takeTurn(Turn turn) {
            boolean scoresFirst = shape.knob(4);
            if (turn.scores() && scoresFirst) awaitStep(keys);
            products.awaitTurn();
            if (turn.sums() && !scoresFirst) startSums();
            if (turn.scores()) {
                if (!scoresFirst) awaitStep(keys);
                q.timesTransposed(tile(keys, K), scores);
                keys.advance();
                values.awaitFull();
                if (shape.knob(256)) products.await(scoreGradient);
                dout.timesTransposed(tile(values, V), gradient);
                products.afterwards(values::release);
            }
            if (turn.sums() && scoresFirst) startSums();
            products.endTurn();
        }

        private void startSums() {
            products.add(dq, scoreGradient, tile(earlierKeys, K));
            products.afterwards(earlierKeys::release);
        }

        @Override
        Task begin(Job job) {
            List<Query> queries = job.queries(shape).held(strip);
            var pipeline = new ScorePipeline(job.sequence());
            List<Statistics> statistics = queries.stream().map(query -> (shape.knob(8192) ? new Delta(variant).complete(job.sequence(), query) : Statistics.load(job.sequence(), query)).folded(pipeline)).toList();
            Pred hasReferences = ColumnStatistics.anyReference(statistics).inAnyLane();
            dq.update((_, _, _) -> ptx.of(0f));
            return new Task() {
                @Override
                public void weigh(boolean first) {
                    var at = Positions.byQueries(queries, step.start(), shape.columns());
                    products.await(scores);
                    var tile = new ScoreGradient(job.sequence(), scores, at, step.isPartial());
                    var derivation = new Derivation(products, shape, tile, _ -> statistics);
                    derivation.subtractReferences(hasReferences);
                    derivation.differentiate(gradient);
                    products.awaitOnlyNow(scoreGradient);
                    scoreGradient.set(gradient.rounded(variant.type()));
                }

                @Override
                public void skip() {
                    scoreGradient.clear();
                }

                @Override
                public List<Accumulator> finish(Job same) {
                    dq.scale(Scalar.SCALE.asFloat(ptx));
                    return List.of(dq);
                }
            };
        }
    }
}
