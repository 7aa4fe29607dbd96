package dev.attention4j.kernels.screening;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.GlobalRows;

/**
 * Raises BOUNDS, which start at zero, to the squared norms of the rows of q, k and v, if some block could be hidden by
 * them. A block owns {@link #ROWS} queries and keys of one head, and four lanes share a row.
 */
public record BoundRows(Variant variant) implements KernelRecipe {
    public static final int ROWS = 256;
    public static final int WORDS = 4;

    private static final int WARPS = 8;
    private static final int ROW_LANES = 4;
    private static final int CHUNK = 8;

    static void request(Pred guard) {
        word(guard.ptx(), WORDS - 1).raiseAtomically(guard, guard.ptx().of(1));
    }

    /** A bound on the magnitude of any score before its bias; infinite or a NaN unless q, k and v are finite. */
    static F32 ofScores(Ptx ptx) {
        I32[] squares = word(ptx, 0).load(WORDS * Float.BYTES);
        // The sum of the squares is at least twice the product of the norms.
        F32 products = squares[0].asFloat().plus(squares[1].asFloat()).times(0.5f);
        return products.fma(
                Scalar.SCALE.asFloat(ptx).abs(), squares[2].asFloat().times(0));
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_bound_rows", WARPS, variant.baseline());
        ptx.exitIf(word(ptx, WORDS - 1).loadInt().eq(0));
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        bound(
                QueryTile.of(sequence, place.head(), place.tile(), ROWS).rows(Operand.Q),
                variant.headSize(),
                word(ptx, 0));
        ptx.exitIf(Scalar.GROUP.remainder(place.head()).ne(0));
        I32 keyHead = Scalar.GROUP.quotient(place.head());
        I32 first = place.tile().times(ROWS);
        bound(sequence.keyRows(Operand.K, keyHead).apply(first), variant.headSize(), word(ptx, 1));
        bound(sequence.keyRows(Operand.V, keyHead).apply(first), variant.valueSize(), word(ptx, 2));
        return ptx.finish(Arguments.BYTES, 0, 1);
    }

    /** As unsigned numbers, the bits of a NaN pass those of any square. */
    private static void bound(GlobalRows rows, int columns, Global target) {
        Ptx ptx = rows.count().ptx();
        I32 greatest = ptx.of(0);
        for (int down = 0; down < ROWS; down += ptx.threads() / ROW_LANES) {
            GlobalRows.Row row = rows.row(
                    ptx.thread().div(ROW_LANES).plus(down),
                    ptx.lane().rem(ROW_LANES).times(CHUNK),
                    columns);
            F32 square = ptx.of(0f);
            for (int across = 0; across < columns; across += ROW_LANES * CHUNK) {
                for (F32 value : row.load(across, CHUNK)) {
                    square = value.fma(value, square);
                }
            }
            greatest = greatest.maxUnsigned(
                    square.acrossLanes(ROW_LANES - 1, F32::plus).bits());
        }
        F32 ofWarp = greatest.asFloat()
                .acrossLanes(
                        Ptx.WARP - ROW_LANES,
                        (a, b) -> a.bits().maxUnsigned(b.bits()).asFloat());
        target.raiseAtomically(ptx.lane().eq(0), ofWarp.bits());
    }

    private static Global word(Ptx ptx, int index) {
        return Operand.BOUNDS.address(ptx).plus(index * Float.BYTES);
    }
}
