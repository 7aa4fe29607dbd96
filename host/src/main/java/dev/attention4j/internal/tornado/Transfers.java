package dev.attention4j.internal.tornado;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Transfer;
import java.util.List;

/** Copies between a caller's tensors and the host's side of device buffers. */
final class Transfers {
    private Transfers() {}

    /** Copies a tensor, converting its type if need be; a large one on all cores. */
    static void copy(Tensor source, Tensor target) {
        Copier.copyAll(List.of(new Transfer(source, target)));
    }
}
