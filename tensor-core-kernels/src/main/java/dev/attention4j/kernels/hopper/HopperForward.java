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
import java.util.function.Consumer;

/** Forward. A job is a tile of one head's queries, and its steps are tiles of keys. */
public record HopperForward(Variant variant, Shape shape) implements HopperRecipe {
    @Override
    public Traffic traffic() {
        var feeds = List.of(new Traffic.Feed(List.of(K), 2, 4), new Traffic.Feed(List.of(V), 2, 4));
        return new Traffic(variant, shape, List.of(Q), List.of(OUT), feeds, 0);
    }

    @Override
    public Kernel build() {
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
            keys = block.feeds().get(0).cursor();
            values = block.feeds().get(1).cursor();
            q = resident(Q, shape.knob(2));
            scores = new Accumulator(strip, shape.columns());
            weights = new Rounded(ptx, shape.columns());
            output = new Accumulator(strip, variant.valueSize());
        }

        @Override
        void multiply(Turn turn) {
            if (turn.sums()) {
                values.awaitFull();
            }
            if (turn.scores()) {
                keys.awaitFull();
                step.set(Step.in(keys));
            }
            products.awaitTurn();
            if (turn.sums()) {
                products.add(output, weights, tile(values, V));
            }
            if (shape.knob(4)) products.endTurn();
            if (turn.scores()) {
                q.timesTransposed(tile(keys, K), scores);
            }
            if (!shape.knob(4)) products.endTurn();
            if (turn.sums()) {
                products.await(turn.scores() ? 1 : 0);
                values.release();
            }
            if (turn.scores()) {
                products.await(0);
                keys.release();
            }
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
                    pipeline.apply(scores, at, step.isPartial());
                    Consumer<Accumulator> keep = exact -> {
                        dropout.apply(exact, at);
                        weights.set(exact.rounded(variant.type()));
                    };
                    if (first) {
                        softmax.step(scores, _ -> {});
                        keep.accept(scores);
                    } else if (variant.foldsScale() && !variant.has(Feature.DROPOUT) && !shape.knob(32)) {
                        softmax.stepOnTrust(scores, output, keep);
                    } else {
                        softmax.step(scores, output);
                        keep.accept(scores);
                    }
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
