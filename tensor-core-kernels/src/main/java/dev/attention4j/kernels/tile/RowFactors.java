package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** A float in shared memory for each row of a tile: its {@linkplain RowUnits unit}, the scale of 8-bit elements, or the like. */
public record RowFactors(Shared origin, int rows) {
    /** Rounded up, so that a tile can follow. */
    public static int bytes(int rows) {
        return Math.ceilDiv(rows * Float.BYTES, SharedTile.ROW_BYTES) * SharedTile.ROW_BYTES;
    }

    /** The whole block starts to copy them here, with zeros for rows that do not exist. */
    public void load(GlobalRows source) {
        Ptx ptx = origin.base().ptx();
        for (int first = 0; first < rows; first += ptx.threads()) {
            I32 row = ptx.thread().plus(first);
            at(row).copyIf(row.lt(rows), source.address().apply(row), Float.BYTES, source.has(row));
        }
    }

    /** Writes those of the rows that a thread holds, on which all lanes of a row agree. */
    public void write(Strips strips, IntFunction<F32> factors) {
        List<I32> held = strips.rows();
        IntStream.range(0, held.size()).forEach(r -> at(held.get(r)).store(Float.BYTES, factors.apply(r)));
    }

    /** Those of the rows that a thread holds. */
    public List<F32> asRows(Strips strips) {
        return strips.rows().stream()
                .map(row -> at(row).load(Float.BYTES)[0].asFloat())
                .toList();
    }

    public Shared end() {
        return origin.plus(bytes(rows));
    }

    /** Multiplies each column of a tile by the factor of the row that has its number. */
    public void scaleColumns(Accumulator values) {
        List<F32> factors = asColumns();
        values.update((_, c, value) -> value.times(factors.get(c)));
    }

    /** Those of some rows, from a multiple of eight on. */
    RowFactors part(I32 first, int count) {
        return new RowFactors(at(first), count);
    }

    /** Those of the rows that a thread holds as columns of an accumulator. */
    List<F32> asColumns() {
        Shared first = at(Accumulator.firstColumn(origin.base().ptx()));
        return IntStream.range(0, rows / 8)
                .mapToObj(group -> first.plus(8 * group * Float.BYTES).load(2 * Float.BYTES))
                .flatMap(Arrays::stream)
                .map(I32::asFloat)
                .toList();
    }

    Shared at(I32 row) {
        return origin.plus(row.times(Float.BYTES));
    }
}
