package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import java.util.function.Function;

/**
 * The rows of 16-bit elements in device memory that a tile mirrors.
 *
 * @param address finds a row of the tile, also one that does not exist
 * @param count how many of the tile's rows exist; it may be negative, or more than the tile has
 * @param run the rows lie {@code rowStride} bytes apart within each aligned run of this many, a power of two
 * @param accessBytes 4, 8 or 16 if rows are contiguous and that divides their addresses and size; else 2. Rows
 *     that are padded with zeros up to a multiple of it count as that long.
 */
public record GlobalRows(
        Function<I32, Global> address, I32 count, int run, I64 rowStride, I64 columnStride, int accessBytes) {
    /** The run of rows that are evenly spaced throughout. */
    public static final int UNBROKEN = 1 << 30;
}
