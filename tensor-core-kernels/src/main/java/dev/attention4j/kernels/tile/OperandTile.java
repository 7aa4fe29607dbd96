package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Rows of a tensor in shared memory, in any {@link ElementFormat}, and the {@code mma.sync} products with them. A scaled tile
 * arrives as it is stored, and is then turned into its pieces in place. The units of its rows lie after it.
 */
public record OperandTile(ElementFormat format, Shared origin, int rows, int columns) {
    /** The lane bits in which the threads that scale one row differ. They leave neighbouring rows to a quarter warp. */
    private static final int ROW_LANES = 0b10011;

    private static final int CHUNK = SharedTile.CHUNK;

    /** The first byte after this tile. */
    public Shared end() {
        return origin.plus(format.bytes(rows, columns));
    }

    /** The tile as 16-bit words. */
    public SharedTile halves() {
        return new SharedTile(origin, rows, columns * format.pieces());
    }

    /** The whole block starts to copy the rows here, with zeros for rows and columns that do not exist. */
    public void load(GlobalRows source) {
        halves().load(source);
    }

    /**
     * The whole block makes the tile ready for products, between the wait for its copies and the next barrier.
     *
     * @param accessBytes those of its source. With the widest, each warp has copied the very rows that it scales.
     */
    public void prepare(int accessBytes) {
        if (!format.scaled()) {
            return;
        }
        Ptx ptx = ptx();
        if (accessBytes == SharedTile.CHUNK_BYTES) {
            ptx.warpBarrier();
        } else {
            ptx.barrier();
        }
        I32 row = ptx.thread().div(Ptx.WARP).times(4).plus(ptx.lane().shr(2).and(3));
        I32 column = ptx.lane().and(3).plus(ptx.lane().shr(4).times(4)).times(CHUNK);
        for (int down = 0; down < rows; down += SharedTile.rowsPerPass(ptx.warps())) {
            scaleRow(row, down, column);
        }
    }

    /** A warp's strips as the left side of {@link #transposedProduct}. */
    public Side left(Strips strips) {
        return side(
                fragments -> fragments.left(strips),
                () -> strips.rows().stream()
                        .map(row -> unit(row).load(Float.BYTES)[0].asFloat())
                        .toList());
    }

    /**
     * Returns {@code left · thisᵀ}, as Q·Kᵀ.
     *
     * @param mirrored whether it must have the bits of the product with the sides swapped, as K·Qᵀ must
     */
    public Accumulator transposedProduct(Side left, Strips strips, boolean mirrored) {
        var sums = new Accumulator(strips, rows);
        Side right = side(Fragments::rightTransposed, this::unitsAsColumns);
        if (format.scaled()) {
            new SplitProduct(left, right, columns, mirrored).addTo(sums, 4 * Fragment.SIZE);
            return sums;
        }
        return sums.addProduct(
                format.piece(), left.pieces().getFirst(), right.pieces().getFirst(), columns);
    }

    /** Weights for this tile's rows, as the left side of {@link #addProduct}. They take over the units of the rows. */
    public Side weighing(Accumulator weights) {
        if (!format.scaled()) {
            return Side.of(weights.rounded(format.piece()));
        }
        List<F32> units = unitsAsColumns();
        return Side.split(weights.map((_, c, weight) -> weight.times(units.get(c))));
    }

    /** Adds {@code left · this}, as P·V, for the columns from {@code first} on. */
    public void addProduct(Accumulator sums, Side left, int first) {
        Side right = new Side(pieces(Fragments::right), Optional.empty()).from(first);
        if (format.scaled()) {
            new SplitProduct(left, right, rows, false).addTo(sums, 2 * Fragment.SIZE);
        } else {
            sums.addProduct(
                    format.piece(), left.pieces().getFirst(), right.pieces().getFirst(), rows);
        }
    }

    /** The whole block stores its strips. Those of 16 bits go by way of this tile, which turns them into whole rows. */
    public void storeThrough(Accumulator values, GlobalRows target) {
        if (target.type() == Element.FLOAT) {
            target.store(values, columns);
        } else {
            halves().storeThrough(values.rounded(target.type()), values.strips(), target);
        }
    }

    /** Eight lanes share a row, and each has one chunk of every 64 columns. Past the end they read the last again. */
    private void scaleRow(I32 row, int down, I32 column) {
        Ptx ptx = ptx();
        int width = Accumulator.padded(columns);
        List<Chunk> chunks = new ArrayList<>();
        for (int across = 0; across < width; across += SharedTile.PANEL) {
            I32 own = across + SharedTile.PANEL <= width ? column : column.min(width - across - CHUNK);
            Shared address =
                    halves().shift(halves().at(row, own.times(format.pieces())), down, across * format.pieces());
            chunks.add(new Chunk(address, own.eq(column), read(address)));
        }
        F32 peak = chunks.stream()
                .flatMap(chunk -> chunk.values.stream())
                .map(F32::abs)
                .reduce(F32::max)
                .orElseThrow();
        F32 unit = RowUnits.ofPeak(peak.acrossLanes(ROW_LANES, F32::max));
        F32 inverse = RowUnits.inverse(unit);
        ptx.warpBarrier();
        chunks.forEach(chunk -> write(chunk, inverse));
        unit(row).plus(down * Float.BYTES).store(Float.BYTES, column.eq(0), unit);
    }

    private record Chunk(Shared address, Pred owned, List<F32> values) {}

    private List<F32> read(Shared chunk) {
        I32[] words = IntStream.range(0, format.pieces())
                .mapToObj(piece -> halves().shift(chunk, 0, piece * CHUNK).load(SharedTile.CHUNK_BYTES))
                .flatMap(Arrays::stream)
                .toArray(I32[]::new);
        return IntStream.range(0, CHUNK)
                .mapToObj(n -> format.stored().widen(words, n))
                .toList();
    }

    private void write(Chunk chunk, F32 inverse) {
        List<F32> scaled = chunk.values.stream().map(inverse::times).toList();
        for (int piece = 0; piece < format.pieces(); piece++) {
            I32[] pairs = new I32[CHUNK / 2];
            for (int n = 0; n < pairs.length; n++) {
                pairs[n] = RowUnits.piece(piece, scaled.get(2 * n), scaled.get(2 * n + 1));
            }
            halves().shift(chunk.address, 0, piece * CHUNK).store(SharedTile.CHUNK_BYTES, chunk.owned, pairs);
        }
    }

    private Side side(Function<Fragments, Factor> view, Supplier<List<F32>> units) {
        return new Side(pieces(view), Optional.of(units).filter(_ -> format.scaled()));
    }

    private List<Factor> pieces(Function<Fragments, Factor> view) {
        return IntStream.range(0, format.pieces())
                .mapToObj(piece -> view.apply(new Fragments(halves(), format.pieces(), piece)))
                .toList();
    }

    /** The units of the rows that a thread holds as columns of an accumulator. */
    private List<F32> unitsAsColumns() {
        Shared first = unit(Accumulator.firstColumn(ptx()));
        return IntStream.range(0, rows / 8)
                .mapToObj(group -> first.plus(8 * group * Float.BYTES).load(2 * Float.BYTES))
                .flatMap(Arrays::stream)
                .map(I32::asFloat)
                .toList();
    }

    private Shared unit(I32 row) {
        return halves().end().plus(row.times(Float.BYTES));
    }

    private Ptx ptx() {
        return origin.base().ptx();
    }
}
