package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.OUT;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.Dropout;
import dev.attention4j.kernels.attention.Epilogue;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.Softmax;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.List;

/** Forward. A job is a tile of one head's queries, and its steps are tiles of keys. */
public record HopperForward(Variant variant, Shape shape) implements HopperRecipe {
    @Override
    public Traffic traffic() {
        var feeds = List.of(new Traffic.Feed(List.of(K), 2), new Traffic.Feed(List.of(V), shape.knob(8) ? 2 : 3));
        return new Traffic(variant, shape, List.of(Q), List.of(OUT), feeds, 0);
    }

    @Override
    public Kernel build() {
        System.setProperty("early", shape.knob(128) ? "4" : shape.knob(256) ? "1" : "2");
        return Block.build("hopper_forward", traffic(), Attender::new);
    }

    private static final class Attender extends Worker {
        private final Ring.Cursor keys;
        private final Ring.Cursor values;
        private final Resident q;
        private final Accumulator scores;
        private final Rounded weights;
        private final Accumulator output;

        Attender(Block block) {
            super(block);
            keys = block.cursor(0);
            values = block.cursor(1);
            q = resident(Q, shape.knob(2));
            scores = new Accumulator(strip, shape.columns());
            weights = new Rounded(ptx, shape.columns());
            output = new Accumulator(strip, variant.valueSize());
        }

        @Override
        void takeTurn(Turn turn) {
            if (shape.knob(4)) {
                if (turn.scores()) awaitStep(keys);
                products.awaitTurn();
                if (turn.scores()) startScores();
                if (turn.sums()) {
                    values.awaitFull();
                    startSums();
                }
                products.endTurn();
                return;
            }
            if (turn.sums() && shape.knob(8)) values.awaitFull();
            products.awaitTurn();
            if (turn.sums()) startSums();
            if (turn.scores()) {
                awaitStep(keys);
                startScores();
            }
            products.endTurn();
            products.await(output);
            if (turn.scores() && !shape.knob(8)) values.awaitFull();
        }

        private void startScores() {
            q.timesTransposed(tile(keys, K), scores);
            products.afterwards(keys::release);
        }

        private void startSums() {
            products.add(output, weights, tile(values, V));
            products.afterwards(values::release);
        }

        @Override
        Task begin(Job job) {
            List<Query> queries = job.queries(shape).held(strip);
            var pipeline = new ScorePipeline(job.sequence());
            var softmax = new Softmax(pipeline, strip);
            Dropout dropout = Dropout.of(job.sequence(), queries);
            output.update((_, _, _) -> ptx.of(0f));
            return new Task() {
                @Override
                public void weigh(boolean first) {
                    var at = Positions.byQueries(queries, step.start(), shape.columns());
                    products.await(scores);
                    pipeline.apply(scores, at, step.isPartial());
                    if (!first && variant.foldsScale() && !variant.has(Feature.DROPOUT) && !shape.knob(32)) {
                        softmax.stepOnTrust(scores, output, () -> products.awaitInBranch(output), exact -> weights.set(exact.rounded(variant.type())));
                        return;
                    }
                    softmax.step(scores, factors -> {
                        if (!first) {
                            products.awaitInBranch(output);
                            output.update((r, _, value) -> value.times(factors[r]));
                        }
                    });
                    dropout.apply(scores, at);
                    products.awaitOnlyNow(weights);
                    weights.set(scores.rounded(variant.type()));
                }

                @Override
                public void skip() {
                    weights.clear();
                }

                @Override
                public List<Accumulator> finish(Job same) {
                    new Epilogue(same.sequence()).normalize(same.queries(shape).held(strip), softmax, output);
                    return List.of(output);
                }
            };
        }
    }
}
