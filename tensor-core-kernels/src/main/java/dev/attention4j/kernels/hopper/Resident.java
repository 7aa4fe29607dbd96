package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;
import java.util.Optional;
import java.util.function.Supplier;

/** A warpgroup's rows of a tile that stays for a whole job. Where registers allow, they spare its many reads. */
final class Resident {
    private final Products products;
    private final Supplier<SharedTile> tile;
    private final Optional<Rounded> held;

    Resident(Products products, Supplier<SharedTile> tile, boolean inRegisters) {
        SharedTile any = tile.get();
        this.products = products;
        this.tile = tile;
        this.held = inRegisters ? Optional.of(new Rounded(any.origin().base().ptx(), any.columns())) : Optional.empty();
    }

    /** Takes up the rows of a new job. */
    void adopt(Strips strip) {
        held.ifPresent(rows -> rows.set(tile.get().left(strip)));
    }

    /** Starts {@code sums = this · rightᵀ}. */
    void timesTransposed(SharedTile right, Accumulator sums) {
        held.ifPresentOrElse(
                rows -> products.setTransposed(sums, rows, right), () -> products.setTransposed(sums, tile.get(), right));
    }
}
