package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.ScoreCode.Dependence;
import dev.attention4j.kernels.attention.ScoreCode.TableTerm;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * The gradient of a {@link ScoreCode}'s tables, from the tiles of dS along one tile of queries. A warp first adds up the
 * rows, columns or diagonals whose pairs must share an index. Each thread then goes on adding while its index stays the
 * same, and only then adds to the {@link ExactSums}. Every order is fixed but that of those, so the bits repeat.
 */
public final class TableAccumulator {
    /** The lane bits in which the threads of one column differ. */
    private static final int COLUMN_LANES = Ptx.WARP - 1 - Accumulator.QUAD;

    /** What a thread has added up for one element. */
    private record Run(I32 index, F32 sum) {
        void add(I32 next, F32 term) {
            Pred ends = term.ne(0).and(next.ne(index));
            flush(ends);
            sum.set(ends.select(term, sum.plus(term)));
            index.set(ends.select(next, index));
        }

        void flush(Pred guard) {
            ExactSums.add(index, sum, guard.and(sum.ne(0)));
        }
    }

    private final Ptx ptx;
    private final SequenceInfo sequence;
    private final List<TableTerm> terms;
    private final List<Run> runs;

    /** Does nothing without {@link Feature#TABLE_GRADIENT}. */
    public TableAccumulator(SequenceInfo sequence) {
        Variant variant = sequence.variant();
        this.ptx = sequence.ptx();
        this.sequence = sequence;
        this.terms = variant.has(Feature.TABLE_GRADIENT)
                ? variant.code().orElseThrow().terms()
                : List.of();
        this.runs = terms.stream().map(_ -> new Run(ptx.of(0), ptx.of(0f))).toList();
    }

    /** Adds a tile whose rows are queries. */
    public void add(Accumulator gradient, Derivatives derivatives) {
        for (int n = 0; n < terms.size(); n++) {
            TableTerm term = terms.get(n);
            Pairs pairs = derivatives.pairs();
            Accumulator shares = gradient.map((r, c, value) -> {
                Pair pair = pairs.at(r, c);
                F32 share = term.partial()
                        .map(slope -> Derivatives.chained(value, slope, pair))
                        .orElse(value);
                return pair.query().index().lt(sequence.queryLength()).select(share, 0);
            });
            Run run = runs.get(n);
            gather(
                    shares,
                    term.index().dependence(),
                    pairs,
                    (pair, sum) -> run.add(term.index().at(pair), sum));
        }
    }

    public void finish() {
        runs.forEach(run -> run.flush(ptx.always()));
    }

    /** Gives out sums of shares, each with a pair that has their index. */
    private void gather(Accumulator shares, Dependence index, Pairs pairs, BiConsumer<Pair, F32> sink) {
        if (index.diagonal()) {
            alongDiagonals(shares, pairs, sink);
        } else if (!index.score() && !index.key()) {
            IntStream.range(0, shares.heldRows()).forEach(r -> sink.accept(pairs.at(r, 0), shares.fold(r, F32::plus)));
        } else if (!index.score() && !index.position()) {
            downColumns(shares, pairs, sink);
        } else {
            for (int r = 0; r < shares.heldRows(); r++) {
                for (int c = 0; c < shares.heldColumns(); c++) {
                    sink.accept(pairs.at(r, c), shares.get(r, c));
                }
            }
        }
    }

    private void downColumns(Accumulator shares, Pairs pairs, BiConsumer<Pair, F32> sink) {
        List<F32> columns = IntStream.range(0, shares.heldColumns())
                .mapToObj(c -> IntStream.range(0, shares.heldRows())
                        .mapToObj(r -> shares.get(r, c))
                        .reduce(F32::plus)
                        .orElseThrow())
                .toList();
        I32 c = ptx.lane().shr(2);
        I32 own = c.div(2).times(8).plus(c.rem(2)).plus(Accumulator.firstColumn(ptx));
        List<F32> sums = reduceScatter(columns, COLUMN_LANES);
        for (int n = 0; n < sums.size(); n++) {
            sink.accept(pairs.at(ptx.of(0), own.plus(n * Ptx.WARP)), sums.get(n));
        }
    }

    /** Each lane moves its values up by their column within their block of 8 by 8. A row then holds one diagonal. */
    private void alongDiagonals(Accumulator shares, Pairs pairs, BiConsumer<Pair, F32> sink) {
        Map<Integer, F32> held = new HashMap<>();
        for (int r = 0; r < shares.heldRows(); r++) {
            for (int c = 0; c < shares.heldColumns(); c++) {
                held.merge(pairs.at(r, c).cell().orElseThrow().diagonal(), shares.get(r, c), F32::plus);
            }
        }
        I32 row = ptx.lane().shr(2);
        List<F32> diagonals = new ArrayList<>();
        for (int block = -shares.columns(); block <= Collections.max(held.keySet()); block += 8) {
            List<F32> moved = new ArrayList<>();
            for (int odd = 0; odd < 2; odd++) {
                I32 column = Accumulator.firstColumn(ptx).plus(odd);
                F32 sent = row.lt(column)
                        .select(
                                held.getOrDefault(block + 8 - odd, ptx.of(0f)),
                                held.getOrDefault(block - odd, ptx.of(0f)));
                moved.add(sent.bits()
                        .fromLane(ptx.lane().plus(column.times(4)).rem(Ptx.WARP))
                        .asFloat());
            }
            diagonals.add(moved.getFirst().plus(moved.getLast()));
        }
        I32 own = ptx.lane().and(Accumulator.QUAD).times(8).plus(row);
        List<F32> sums = reduceScatter(diagonals, Accumulator.QUAD);
        for (int n = 0; n < sums.size(); n++) {
            sink.accept(pairs.at(own.plus(n * Ptx.WARP - shares.columns()), ptx.of(0)), sums.get(n));
        }
    }

    /** Sums each value over the lanes that differ in some bits, and deals the sums out to those lanes in turn. */
    private List<F32> reduceScatter(List<F32> values, int laneBits) {
        if (laneBits == 0) {
            return values;
        }
        int bit = Integer.lowestOneBit(laneBits);
        Pred second = ptx.lane().and(bit).ne(0);
        List<F32> sums = new ArrayList<>();
        for (int n = 0; n < values.size(); n += 2) {
            F32 even = values.get(n);
            F32 odd = n + 1 < values.size() ? values.get(n + 1) : ptx.of(0f);
            sums.add(second.select(odd, even).plus(second.select(even, odd).fromPartner(bit)));
        }
        return reduceScatter(sums, laneBits - bit);
    }
}
