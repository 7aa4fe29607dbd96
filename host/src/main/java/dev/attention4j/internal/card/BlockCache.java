package dev.attention4j.internal.card;

import dev.attention4j.internal.memory.WorkQueue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * Memory that has been given back, kept since the driver takes long to allocate it and waits to free it. A block that a
 * queue's work may still use goes only to that queue, whose order protects it. Safe between threads.
 */
final class BlockCache {
    record Block(long address, long bytes, Optional<MemorySegment> onHost) {}

    private record Idle(Block block, Optional<WorkQueue> user) {}

    private static final int MOST_BLOCKS = 1024;

    private final LongFunction<Block> allocate;
    private final LongConsumer free;
    private final long limit;
    private final List<Idle> idle = new ArrayList<>();
    private long idleBytes;

    /** @param free waits for the card, as the driver's functions do */
    BlockCache(LongFunction<Block> allocate, LongConsumer free, long limit) {
        this.allocate = allocate;
        this.free = free;
        this.limit = limit;
    }

    Block take(long bytes, Optional<WorkQueue> user) {
        synchronized (this) {
            for (int n = idle.size() - 1; n >= 0; n--) {
                Idle candidate = idle.get(n);
                boolean fits = candidate.block.bytes >= bytes && candidate.block.bytes <= bytes + bytes / 4;
                if (fits && (candidate.user.isEmpty() || candidate.user.equals(user))) {
                    idleBytes -= candidate.block.bytes;
                    return idle.remove(n).block;
                }
            }
        }
        return allocate.apply(bytes);
    }

    synchronized void give(Block block, Optional<WorkQueue> user) {
        idle.add(new Idle(block, user));
        idleBytes += block.bytes;
        trim(limit);
    }

    /** Says that a queue has finished all its work. */
    synchronized void disown(WorkQueue queue) {
        idle.replaceAll(kept -> kept.user.equals(Optional.of(queue)) ? new Idle(kept.block, Optional.empty()) : kept);
    }

    synchronized long idleBytes() {
        return idleBytes;
    }

    /** Frees the oldest blocks until at most so many bytes are left. */
    synchronized void trim(long bytes) {
        while (idleBytes > bytes || idle.size() > MOST_BLOCKS) {
            Block oldest = idle.removeFirst().block;
            idleBytes -= oldest.bytes;
            free.accept(oldest.address);
        }
    }
}
