package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;

/**
 * A panel after each tile of V that starts with eight columns of ones, so that the product with the tile also sums the
 * rounded weights. Summing them anywhere else slows forward by a fifth.
 */
final class Ones {
    static final int COLUMNS = 8;

    /** The most columns of one product. */
    private static final int WIDEST = 256;

    private Ones() {}

    /** Whether forward needs them. Dropout would hide some of the weights from them. */
    static boolean areNeeded(Variant variant) {
        return variant.has(Feature.SAVING) && !variant.has(Feature.DROPOUT);
    }

    /** Whether the product with V can take them along; else they get one of their own. */
    static boolean adjoin(Variant variant) {
        int columns = Accumulator.padded(variant.valueSize());
        return columns % SharedTile.PANEL == 0 && columns < WIDEST;
    }

    static SharedTile after(SharedTile values) {
        return new SharedTile(values.end(), values.rows(), COLUMNS);
    }

    /** One warp writes those of every slot. */
    static void fill(Ring values, Variant variant, int keys) {
        Ptx ptx = values.buffers().base().ptx();
        I32 pair = variant.type().pack(ptx.of(1f), ptx.of(1f));
        for (int slot = 0; slot < values.slots(); slot++) {
            SharedTile ones =
                    after(new SharedTile(values.buffers().plus(slot * values.bytes()), keys, variant.valueSize()));
            Shared first = ones.at(ptx.lane(), ptx.of(0));
            for (int down = 0; down < keys; down += Ptx.WARP) {
                ones.shift(first, down, 0).store(SharedTile.CHUNK_BYTES, pair, pair, pair, pair);
            }
        }
    }
}
