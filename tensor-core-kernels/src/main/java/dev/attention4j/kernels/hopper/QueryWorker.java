package dev.attention4j.kernels.hopper;

import static dev.attention4j.kernels.attention.Operand.DOUT;
import static dev.attention4j.kernels.attention.Operand.K;
import static dev.attention4j.kernels.attention.Operand.Q;
import static dev.attention4j.kernels.attention.Operand.V;

import dev.attention4j.kernels.attention.GradientRange;
import dev.attention4j.kernels.attention.Positions;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.TableAccumulator;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.support.Delta;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The worker of {@link HopperQueryGradient}: S = Q·Kᵀ and dP = dO·Vᵀ give dS, and dQ += scale · dS·K. */
final class QueryWorker extends Worker {
    /** The registers that a thread needs for other things than the products' factors and sums. */
    private static final int SPARE_REGISTERS = 32;

    private final Ring.Cursor keys;
    private final Ring.Cursor earlierKeys;
    private final Ring.Cursor values;
    private final Resident q;
    private final Resident dout;
    private final Accumulator scores;
    private final Accumulator gradient;
    private final Rounded scoreGradient;
    private final Accumulator dq;

    /** Whether dP must wait to take over the registers of dS. */
    private final boolean crowded;

    private final boolean completesStatistics;

    QueryWorker(ThreadBlock block, boolean completesStatistics) {
        super(block);
        this.completesStatistics = completesStatistics;
        keys = block.cursor(K);
        earlierKeys = block.cursor(K);
        values = block.cursor(V);
        scores = new Accumulator(strip, shape.columns());
        gradient = new Accumulator(strip, shape.columns());
        scoreGradient = new Rounded(ptx, shape.columns());
        dq = new Accumulator(strip, variant.headSize());
        int free = Registers.of(variant, shape).worker() - SPARE_REGISTERS - shape.columns() - dq.columns() / 2;
        int residents = (dq.columns() + Accumulator.padded(variant.valueSize())) / 4;
        boolean holds = !variant.hasCostlyScores() && residents <= free;
        crowded = (holds ? residents : 0) + shape.columns() / 4 > free;
        q = resident(Q, holds);
        dout = resident(DOUT, holds);
    }

    @Override
    void takeTurn(Turn turn) {
        products.awaitTurn();
        turn.ifSums(() -> {
            products.add(dq, scoreGradient, tile(earlierKeys, K));
            products.afterwards(earlierKeys::release);
        });
        turn.ifScores(() -> {
            awaitStep(keys);
            q.timesTransposed(tile(keys, K), scores);
            keys.advance();
            values.awaitFull();
            if (crowded) {
                products.await(scoreGradient);
            }
            dout.timesTransposed(tile(values, V), gradient);
            products.afterwards(values::release);
        });
        products.endTurn();
    }

    @Override
    Task begin(WorkTile job) {
        var rows = new Rows(job);
        clear(dq);
        return rows;
    }

    private final class Rows implements Task {
        private final List<Query> queries;
        private final Derivation.Rows statistics;
        private final TableAccumulator tables;
        private final GradientRange range = new GradientRange(variant, dq, false);

        Rows(WorkTile job) {
            SequenceInfo sequence = job.sequence();
            queries = job.queries(shape).held(strip);
            tables = new TableAccumulator(sequence);
            SharedTile upstream = dout.tile().get();
            List<I32> rows = strip.rows();
            List<RowStatistics> folded = IntStream.range(0, rows.size())
                    .mapToObj(r -> completesStatistics
                            ? new Delta(variant)
                                    .complete(
                                            sequence,
                                            queries.get(r),
                                            Optional.of(column -> upstream.at(rows.get(r), column)))
                            : RowStatistics.load(sequence, queries.get(r)))
                    .map(row -> row.folded(new ScorePipeline(sequence)))
                    .toList();
            statistics = new Derivation.Rows(
                    sequence, _ -> folded, RowStatistics.anyReference(folded).inAnyLane());
        }

        @Override
        public void processScores(boolean first) {
            var at = Positions.byQueries(queries, step.start(), shape.columns());
            var derivation = new Derivation(QueryWorker.this, scores, statistics, at);
            if (variant.has(Feature.TABLE_GRADIENT)) {
                derivation.differentiate(gradient, tables);
            } else {
                derivation.differentiate(gradient);
            }
            scoreGradient.set(range.rounded(gradient));
        }

        @Override
        public void skip() {
            scoreGradient.clear();
        }

        @Override
        public List<Accumulator> finish(WorkTile job) {
            tables.finish();
            range.finish();
            return List.of(dq);
        }
    }
}
