package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Variant;

/** How a block shares out the multiprocessor's registers: the number for each thread of a role. */
record Registers(int producer, int worker) {
    static Registers of(Variant variant, TileShape shape) {
        // Many panels or pages make for many coordinates. A mask's walk takes more too, where the workers can spare
        // them.
        int size = Math.max(variant.headSize(), variant.valueSize());
        boolean busy = size > 128 || variant.pageSize() > 0 || (variant.hasSummary() && size <= 64);
        return switch (shape.groups()) {
            case 2 -> busy ? new Registers(40, 232) : new Registers(24, 240);
            case 3 -> new Registers(32, 160);
            case 4 -> new Registers(32, 112);
            default -> throw new IllegalArgumentException("a block owns 128, 192 or 256 rows, not " + shape.rows());
        };
    }
}
