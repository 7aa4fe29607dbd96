package dev.attention4j.internal.tornado;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.memory.Segments;

/** Copies between a caller's tensors and the host's side of device buffers. */
final class Transfers {
    private static final long PARALLEL_ELEMENTS = 1 << 20;

    private Transfers() {}

    /** Copies a 4-D tensor, converting its type if need be; a large one head by head on all cores. */
    static void copy(Tensor source, Tensor target) {
        if (source.elements() < PARALLEL_ELEMENTS || Segments.isConfined(source) || Segments.isConfined(target)) {
            target.copyFrom(source);
            return;
        }
        long heads = source.size(1);
        Workers.run(
                Workers.cores(),
                source.size(0) * heads,
                () -> n -> target.select(0, n / heads)
                        .select(0, n % heads)
                        .copyFrom(source.select(0, n / heads).select(0, n % heads)));
    }
}
