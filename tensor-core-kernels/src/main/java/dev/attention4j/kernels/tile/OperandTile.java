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
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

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
        return new SharedTile(origin, rows, format.halves(columns));
    }

    /** The whole block starts to copy the rows here, with zeros for rows and columns that do not exist. */
    public void load(GlobalRows source) {
        halves().load(source, columns);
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
        return side(pieces().map(piece -> piece.left(strips)), () -> units().asRows(strips));
    }

    /**
     * Returns {@code left · thisᵀ}, as Q·Kᵀ.
     *
     * @param mirrored whether it must have the bits of the product with the sides swapped, as K·Qᵀ must
     */
    public Accumulator transposedProduct(Side left, Strips strips, boolean mirrored) {
        return addTransposedProduct(new Accumulator(strips, rows), left, ptx().of(0), mirrored);
    }

    /** Adds the same for as many rows, from {@code firstRow} on, as the sums have columns. */
    public Accumulator addTransposedProduct(Accumulator sums, Side left, I32 firstRow, boolean mirrored) {
        Side right = side(
                rightPieces().map(piece -> piece.rightTransposed(firstRow)),
                () -> units().part(firstRow, sums.columns()).asColumns());
        multiply(sums, new SplitProduct(left, right, columns, mirrored), 4 * Fragment.SIZE);
        return sums;
    }

    /** Weights for this tile's rows, as the left side of {@link #addProduct}. They take over the units of the rows. */
    public Side asLeftSide(Accumulator weights) {
        if (!format.scaled()) {
            return Side.of(weights.rounded(format.piece()));
        }
        List<F32> units = units().asColumns();
        return Side.split(weights.map((_, c, weight) -> weight.times(units.get(c))), 2);
    }

    /** Adds {@code left · this}, as P·V, for the columns from {@code first} on. */
    public void addProduct(Accumulator sums, Side left, int first) {
        addProduct(sums, left, first, ptx().of(0));
    }

    /** The same from {@code further} columns later on, a multiple of those of the sums, which are a power of two. */
    public void addProduct(Accumulator sums, Side left, int first, I32 further) {
        var right = new Side(rightPieces().map(piece -> piece.right(further)).toList(), Optional.empty());
        multiply(sums, new SplitProduct(left, right.from(first), rows, false), 2 * Fragment.SIZE);
    }

    /** The whole block stores its strips. Those of 16 bits go by way of this tile, which turns them into whole rows. */
    public void storeThrough(Accumulator values, GlobalRows target) {
        if (target.type() == Element.FLOAT) {
            target.store(values, columns);
        } else {
            halves().storeThrough(values.rounded(target.type()), values.strips(), target);
        }
    }

    /** Sides without units have one piece each, whose product goes straight into the sums. */
    private void multiply(Accumulator sums, SplitProduct product, int width) {
        if (product.left().units().isPresent()) {
            product.addTo(sums, width);
        } else {
            sums.addProduct(
                    format.piece(),
                    product.left().pieces().getFirst(),
                    product.right().pieces().getFirst(),
                    product.depth());
        }
    }

    /** Eight lanes share a row, and each has one chunk of every 64 columns. Past the end they read the last again. */
    private void scaleRow(I32 row, int down, I32 column) {
        Ptx ptx = ptx();
        int width = Accumulator.padded(columns);
        List<Chunk> chunks = new ArrayList<>();
        for (int across = 0; across < width; across += SharedTile.PANEL) {
            I32 own = across + SharedTile.PANEL <= width ? column : column.min(width - across - CHUNK);
            Shared source = halves().at(row, own.times(format.pieces()));
            Shared target = format.deinterleaved()
                    ? halves().at(
                                    row,
                                    own.and(~CHUNK)
                                            .times(format.pieces())
                                            .plus(own.and(CHUNK).div(2)))
                    : source;
            chunks.add(new Chunk(
                    halves().shift(target, down, across * format.pieces()),
                    own.eq(column),
                    read(halves().shift(source, down, across * format.pieces()))));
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
        units().at(row).plus(down * Float.BYTES).store(Float.BYTES, column.eq(0), unit);
    }

    private record Chunk(Shared target, Pred owned, List<F32> values) {}

    private List<F32> read(Shared chunk) {
        I32[] words = IntStream.range(0, format.pieces())
                .mapToObj(piece -> halves().shift(chunk, 0, piece * CHUNK).load(SharedTile.CHUNK_BYTES))
                .flatMap(Arrays::stream)
                .toArray(I32[]::new);
        return IntStream.range(0, CHUNK)
                .mapToObj(n -> format.stored().widen(words, n))
                .toList();
    }

    /** Deinterleaved, a chunk's even and odd columns each fill half a chunk. */
    private void write(Chunk chunk, F32 inverse) {
        List<F32> scaled = chunk.values.stream().map(inverse::times).toList();
        int parts = format.deinterleaved() ? 2 : 1;
        for (int part = 0; part < parts; part++) {
            for (int piece = 0; piece < format.pieces(); piece++) {
                I32[] pairs = new I32[CHUNK / 2 / parts];
                for (int n = 0; n < pairs.length; n++) {
                    int first = 2 * n * parts + part;
                    pairs[n] = RowUnits.piece(piece, scaled.get(first), scaled.get(first + parts));
                }
                halves().shift(chunk.target, 0, (part * format.pieces() + piece) * CHUNK)
                        .store(SharedTile.CHUNK_BYTES / parts, chunk.owned, pairs);
            }
        }
    }

    private Side side(Stream<Factor> pieces, Supplier<List<F32>> units) {
        return new Side(pieces.toList(), Optional.of(units).filter(_ -> format.scaled()));
    }

    private Stream<Fragments> pieces() {
        return IntStream.range(0, format.pieces()).mapToObj(piece -> new Fragments(halves(), format.pieces(), piece));
    }

    private Stream<? extends RightFactors> rightPieces() {
        return format.isQuantized() ? Stream.of(new ByteFragments(halves(), format.stored())) : pieces();
    }

    private RowFactors units() {
        return new RowFactors(halves().end(), rows);
    }

    private Ptx ptx() {
        return origin.base().ptx();
    }
}
