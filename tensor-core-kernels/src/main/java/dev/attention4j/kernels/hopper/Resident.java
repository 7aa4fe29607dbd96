package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A warpgroup's rows of a tile that stays for a whole job.
 *
 * @param tile finds the tile of the current job
 * @param held a copy in registers, which spares shared memory a read in each step
 */
record Resident(WgmmaProducts products, Supplier<SharedTile> tile, Optional<Rounded> held) {
    /** Takes up the rows of a new job. */
    void adopt(Strips strip) {
        held.ifPresent(rows -> rows.set(tile.get().fragments().left(strip)));
    }

    /** Starts {@code sums = this · rightᵀ}. */
    void timesTransposed(SharedTile right, Accumulator sums) {
        held.ifPresentOrElse(
                rows -> products.setTransposed(sums, rows, right),
                () -> products.setTransposed(sums, tile.get(), right));
    }
}
