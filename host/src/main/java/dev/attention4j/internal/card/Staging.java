package dev.attention4j.internal.card;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Geometry;
import dev.attention4j.internal.memory.Transfer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Pinned memory through which copies of ordinary host memory pass. Its pieces last until {@link #finish}. */
public final class Staging {
    private static final long SMALLEST_BLOCK = 256 << 10;
    private static final int ALIGNMENT = 256;

    /** A row-major tensor here, as the host and as the card see it. */
    public record Piece(Tensor onHost, Tensor onCard) {
        /** Returns its start along the first axis. */
        public Piece first(long rows) {
            return new Piece(onHost.slice(0, 0, rows), onCard.slice(0, 0, rows));
        }
    }

    private final BlockCache cache;
    private final List<BlockCache.Block> blocks = new ArrayList<>();
    /** What is left to copy from here once the card has written it. */
    private final List<Transfer> arrivals = new ArrayList<>();

    private long used;
    private long taken;

    public Staging(Card card) {
        this.cache = card.pinnedBlocks;
    }

    /** Returns the bytes in use. */
    long taken() {
        return taken;
    }

    public Piece take(DataType type, long... shape) {
        long bytes = Math.ceilDiv(Geometry.rowMajor(shape).elements() * type.bytes(), ALIGNMENT) * ALIGNMENT;
        if (blocks.isEmpty() || used + bytes > blocks.getLast().bytes()) {
            blocks.add(cache.take(Math.max(SMALLEST_BLOCK, Long.highestOneBit(2 * bytes - 1)), Optional.empty()));
            used = 0;
        }
        BlockCache.Block block = blocks.getLast();
        var piece = new Piece(
                Tensor.wrap(type, block.onHost().orElseThrow().asSlice(used, bytes), shape),
                Tensor.onDevice(type, block.address() + used, shape));
        used += bytes;
        taken += bytes;
        return piece;
    }

    void expect(Transfer arrival) {
        arrivals.add(arrival);
    }

    boolean expectsAny() {
        return !arrivals.isEmpty();
    }

    /** Once the card is done: delivers what has arrived, and gives back all but one small block. */
    void finish(boolean deliver) {
        try {
            if (deliver && !arrivals.isEmpty()) {
                Copier.copyAll(arrivals);
            }
        } finally {
            arrivals.clear();
            while (blocks.size() > 1 || (!blocks.isEmpty() && blocks.getLast().bytes() > SMALLEST_BLOCK)) {
                cache.give(blocks.removeLast(), Optional.empty());
            }
            used = 0;
            taken = 0;
        }
    }

    public void close() {
        finish(false);
        blocks.forEach(block -> cache.give(block, Optional.empty()));
        blocks.clear();
    }
}
