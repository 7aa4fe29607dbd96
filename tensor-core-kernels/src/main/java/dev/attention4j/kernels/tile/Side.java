package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One side of a matrix product, as the sum of its pieces.
 *
 * @param units if it is scaled, those of the rows that a thread holds of the product, or of the columns
 */
public record Side(List<Factor> pieces, Optional<Supplier<List<F32>>> units) {
    public static Side of(Factor factor) {
        return new Side(List.of(factor), Optional.empty());
    }

    /** Scales a tile in registers into the range of f16, as one piece or two. */
    public static Side split(Accumulator values, int count) {
        List<F32> units = IntStream.range(0, values.heldRows())
                .mapToObj(r -> RowUnits.ofPeak(values.peak(r).acrossLanes(Accumulator.QUAD, F32::max)))
                .toList();
        List<F32> inverses = units.stream().map(RowUnits::inverse).toList();
        Accumulator scaled = values.map((r, _, value) -> value.times(inverses.get(r)));
        List<Factor> pieces = IntStream.range(0, count)
                .mapToObj(piece -> scaled.paired((first, second) -> RowUnits.piece(piece, first, second)))
                .toList();
        return new Side(pieces, Optional.of(() -> units)).held(values.strips().count(), values.columns());
    }

    /** Fetches all fragments now, and keeps them in registers. */
    public Side held(int outers, int depth) {
        return new Side(pieces.stream().map(piece -> piece.held(outers, depth)).toList(), units);
    }

    /** A left side from one of its columns on, which is a multiple of 16. */
    public Side fromDepth(int column) {
        return new Side(
                pieces.stream()
                        .<Factor>map(piece -> (outer, step) -> piece.at(outer, step + column / Fragment.SIZE))
                        .toList(),
                units);
    }

    /** A right side from one of its columns on, which is a multiple of 16. */
    Side from(int column) {
        return new Side(
                pieces.stream()
                        .<Factor>map(piece -> (outer, step) -> piece.at(outer + column / Fragment.SIZE, step))
                        .toList(),
                units.map(all -> () -> all.get().stream().skip(column / 4).toList()));
    }
}
