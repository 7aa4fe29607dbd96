package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.DropoutMask;
import dev.attention4j.kernels.attention.Epilogue;
import dev.attention4j.kernels.attention.OnlineSoftmax;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.Residual;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.List;
import java.util.Optional;

/** The worker of {@link HopperForward}: S = Q·Kᵀ, the online softmax, and O += P·V. */
final class OutputWorker extends Worker {
    private final Ring.Cursor keys;
    private final Ring.Cursor values;
    private final Resident q;
    private final Accumulator scores;
    private final Rounded weights;
    private final boolean hasOnes;

    /** The result, and after it the product with the {@link Ones}, if there are any. */
    private final Accumulator output;

    private final Accumulator result;

    /** What the product with V adds to. */
    private final Accumulator sums;

    OutputWorker(ThreadBlock block) {
        super(block);
        keys = block.cursor(K);
        values = block.cursor(V);
        q = resident(Q, false);
        scores = new Accumulator(strip, shape.columns());
        weights = new Rounded(ptx, shape.columns());
        hasOnes = block.traffic().hasOnes();
        int columns = Accumulator.padded(variant.valueSize());
        output = new Accumulator(strip, columns + Ones.COLUMNS).slice(0, columns + (hasOnes ? Ones.COLUMNS : 0));
        result = output.slice(0, columns);
        sums = Ones.adjoin(variant) ? output : result;
    }

    @Override
    void takeTurn(Turn turn) {
        if (shape.groups() == 2) {
            scoresFirst(turn);
        } else {
            sumsFirst(turn);
        }
    }

    @Override
    Task begin(WorkTile job) {
        clear(output);
        return new Rows(job);
    }

    /** The softmax can then start while P·V runs, at the price of registers. On an H200 at D 128 that gains 5%. */
    private void scoresFirst(Turn turn) {
        turn.ifScores(() -> awaitStep(keys));
        products.awaitTurn();
        turn.ifScores(this::startScores);
        turn.ifSums(() -> {
            values.awaitFull();
            startSums();
        });
        products.endTurn();
    }

    /** More warpgroups keep the tensor cores busy by themselves. Each waits for its tiles behind its own products. */
    private void sumsFirst(Turn turn) {
        products.awaitTurn();
        turn.ifSums(this::startSums);
        turn.ifScores(() -> {
            awaitStep(keys);
            startScores();
        });
        products.endTurn();
        products.await(sums);
        turn.ifScores(values::awaitFull);
    }

    private void startScores() {
        q.timesTransposed(tile(keys, K), scores);
        products.afterwards(keys::release);
    }

    private void startSums() {
        if (hasOnes && !Ones.adjoin(variant)) {
            products.add(roundedSums(), weights, Ones.after(tile(values, V)));
        }
        products.add(sums, weights, tile(values, V));
        products.afterwards(values::release);
    }

    /** Dropout leaves too few registers. Where scores are changed, it pays only if the softmax is the bottleneck. */
    private boolean speculates() {
        return !variant.has(Feature.DROPOUT) && (variant.foldsScale() || shape.groups() > 2);
    }

    private Accumulator roundedSums() {
        return output.slice(result.columns(), Ones.COLUMNS);
    }

    private final class Rows implements Task {
        private final List<Query> queries;
        private final SequenceInfo sequence;
        private final OnlineSoftmax softmax;
        private final DropoutMask dropout;

        Rows(WorkTile job) {
            queries = job.queries(shape).held(strip);
            sequence = job.sequence();
            softmax = new OnlineSoftmax(job.sequence(), strip, hasOnes ? Optional.of(roundedSums()) : Optional.empty());
            if (speculates() && !variant.foldsScale()) {
                softmax.expectRises();
            }
            dropout = DropoutMask.of(job.sequence(), queries);
        }

        @Override
        public void processScores(boolean first) {
            var at = Positions.byQueries(queries, step.start(), shape.columns());
            ScorePipeline pipeline = pipeline(sequence);
            products.await(scores);
            pipeline.apply(scores, at, step.isPartial());
            Runnable awaitSums = () -> products.awaitInBranch(sums);
            if (!first && speculates()) {
                softmax.speculativeStep(scores, output, awaitSums, exact -> weights.set(exact.rounded(variant.type())));
                return;
            }
            softmax.step(scores, factors -> {
                if (!first) {
                    awaitSums.run();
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
        public List<Accumulator> finish(WorkTile job) {
            new Epilogue(job.sequence()).normalize(job.queries(shape).held(strip), softmax, result);
            if (variant.has(Feature.SAVING)) {
                // Shared memory has no room for a second result, so this one cannot wait there for the copy engine.
                SharedTile tile = resultTile(Operand.OUT);
                tile.writeFragments(Residual.of(result, variant.type()), strip);
                tile.storeStrip(strip.top(), job.queries(shape).rows(Operand.RESIDUAL));
            }
            return List.of(result);
        }
    }
}
