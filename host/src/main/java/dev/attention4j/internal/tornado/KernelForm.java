package dev.attention4j.internal.tornado;

import dev.attention4j.Tiling;

/** The three forward kernels. A tiling's block-m tells them apart. */
enum KernelForm {
    ROWS("@Parallel, one query an iteration"),
    SPLIT("split keys, grouped heads in one tile"),
    TILED("register tiles");

    private final String description;

    KernelForm(String description) {
        this.description = description;
    }

    static KernelForm of(Tiling tiling) {
        return tiling.blockM() == 1 ? ROWS : tiling.blockM() <= 8 ? SPLIT : TILED;
    }

    @Override
    public String toString() {
        return description;
    }
}
