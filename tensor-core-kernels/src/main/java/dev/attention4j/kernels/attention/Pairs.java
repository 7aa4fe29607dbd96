package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Pair.Cell;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Value;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The pairs of a tile that one thread holds, and what has been computed for them. As that is used again, all of it must be
 * asked for in one stretch of code without branches.
 */
public final class Pairs {
    /** A warp's lanes hold 15 neighbouring diagonals of a block of 8 by 8, so 32 lanes cover those of three blocks. */
    private static final int WINDOW = 3 * 8;

    private record Computed(Object part, Object likeness) {}

    private final SequenceInfo sequence;
    private final Accumulator products;
    private final Positions at;
    private final Supplier<BiasTile> biasSource;
    private final Map<Computed, Value> computed = new HashMap<>();
    private final Map<Integer, Pair> windows = new HashMap<>();
    private BiasTile bias;

    /** @param bias is asked only if some code needs it */
    Pairs(SequenceInfo sequence, Accumulator products, Positions at, Supplier<BiasTile> bias) {
        this.sequence = sequence;
        this.products = products;
        this.at = at;
        this.biasSource = bias;
    }

    /** That of an accumulator's value. */
    Pair at(int r, int c) {
        var cell = new Cell(r, c, products.strips().offset(r) - Accumulator.columnOffset(c));
        return new Pair(this, at.queries().get(at.query(r, c)), at.keys().get(at.key(r, c)), Optional.of(cell));
    }

    /** A pair without a score, counted from the warp's first row and column. No heads are packed. */
    Pair at(I32 down, I32 across) {
        I32 row = at.row(0).minus(sequence.ptx().lane().shr(2)).plus(down);
        I32 column = at.start().plus(across);
        var query = new Query(at.queries().getFirst().head(), at.transposed() ? column : row);
        return new Pair(this, query, at.transposed() ? row : column, Optional.empty());
    }

    SequenceInfo sequence() {
        return sequence;
    }

    F32 product(Cell cell) {
        return products.get(cell.r(), cell.c());
    }

    F32 bias(Cell cell) {
        bias = bias == null ? biasSource.get() : bias;
        return bias.at(cell.r(), cell.c());
    }

    F32 distance(Cell cell) {
        Pair near = at(sequence.variant().packedHeads() == 1 ? 0 : cell.r(), 0);
        int further = cell.diagonal() - near.cell().orElseThrow().diagonal();
        F32 start = (F32) remembered(Pairs.class, near.query(), near::ownDistance);
        return start.plus(at.transposed() ? -further : further);
    }

    Value remembered(Object part, Object likeness, Supplier<Value> code) {
        var key = new Computed(part, likeness);
        // The code may itself add to the map.
        Value value = computed.containsKey(key) ? computed.get(key) : code.get();
        computed.put(key, value);
        return value;
    }

    /** Has the lanes compute something for 32 neighbouring diagonals, and fetches that of a cell's. */
    Value fromWindow(Cell cell, Function<Pair, Value> code) {
        Ptx ptx = sequence.ptx();
        int last = products.strips().offset(products.heldRows() - 1);
        int first = last - ((last - cell.diagonal()) / WINDOW + 1) * WINDOW + 1;
        Value own = code.apply(windows.computeIfAbsent(first, _ -> at(ptx.lane().plus(first), ptx.of(0))));
        I32 source = ptx.lane().shr(2).minus(Accumulator.firstColumn(ptx)).plus(cell.diagonal() - first);
        return switch (own) {
            case F32 real -> real.bits().fromLane(source).asFloat();
            case I32 integer -> integer.fromLane(source);
            case Pred truth -> truth.ballot().shr(source).and(1).ne(0);
            case I64 _ -> throw new IllegalArgumentException("a score's code has no values of 64 bits");
        };
    }
}
