package dev.attention4j.internal.card;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.AttentionException;
import dev.attention4j.Tensor;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.kernels.attention.KernelRecipe;
import java.lang.foreign.Arena;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;

/** One context of a card, with the memory and the kernels that its queues share. */
public final class Card implements Place {
    /** The widest access of a kernel, and so the least memory that any takes. */
    private static final int SMALLEST_BYTES = 16;

    private static final int IDLE_SHARE = 8;
    private static final int DROPPED_SHARE = 8;
    private static final long IDLE_PINNED_BYTES = 256 << 20;

    final BlockCache blocks;
    final BlockCache pinnedBlocks;
    private final CardRegistry registry;
    private final CudaDevice device;
    private final Context context;
    private final KernelCache kernels;
    private final Reclaimer reclaimer;
    private final Map<KernelRecipe, Context.Function> movers = new ConcurrentHashMap<>();
    /** The driver cannot wait for a whole context while any of its streams is captured. */
    private final ReentrantReadWriteLock captures = new ReentrantReadWriteLock();

    private final CardQueue defaultQueue;
    private final CardQueue sideQueue;

    Card(CardRegistry registry, CudaDevice device, Context context, int idleKernels) {
        this.registry = registry;
        this.device = device;
        this.context = context;
        kernels = new KernelCache(context, idleKernels);
        reclaimer = new Reclaimer(device.memoryBytes() / DROPPED_SHARE);
        blocks = new BlockCache(
                bytes -> new BlockCache.Block(persistently(() -> context.allocate(bytes)), bytes, Optional.empty()),
                context::free,
                device.memoryBytes() / IDLE_SHARE);
        pinnedBlocks = new BlockCache(
                bytes -> {
                    Context.Pinned pinned = context.allocatePinned(bytes, Arena.global());
                    return new BlockCache.Block(pinned.address(), bytes, Optional.of(pinned.memory()));
                },
                context::freePinned,
                IDLE_PINNED_BYTES);
        defaultQueue = new CardQueue(this, 0, false);
        sideQueue = new CardQueue(this, context.createStream(), true);
    }

    @Override
    public CudaDevice device() {
        return device;
    }

    public Context context() {
        return context;
    }

    public KernelCache kernels() {
        return kernels;
    }

    public long freeBytes() {
        return context.freeBytes() + blocks.idleBytes();
    }

    @Override
    public Allocation allocate(long bytes) {
        long address = persistently(() -> context.allocate(Math.max(bytes, SMALLEST_BYTES)));
        return new Allocation(
                this, address, bytes, Optional.empty(), reclaimer, () -> afterAllWork(() -> context.free(address)));
    }

    @Override
    @SuppressWarnings("MustBeClosedChecker") // The result owns the arena.
    public Allocation allocatePinned(long bytes) {
        Arena arena = Arena.ofShared();
        Context.Pinned pinned = persistently(() -> context.allocatePinned(Math.max(bytes, SMALLEST_BYTES), arena));
        return new Allocation(
                this,
                pinned.address(),
                bytes,
                Optional.of(pinned.memory().asSlice(0, bytes).fill((byte) 0)),
                Reclaimer.HOST,
                () -> afterAllWork(() -> {
                    arena.close();
                    context.freePinned(pinned.address());
                }));
    }

    @Override
    public CardQueue newQueue() {
        return new CardQueue(this, context.createStream(), true);
    }

    @Override
    public CardQueue wrap(long stream) {
        return new CardQueue(this, stream, false);
    }

    @Override
    public CardQueue defaultQueue() {
        return defaultQueue;
    }

    @Override
    public CardQueue sideQueue() {
        return sideQueue;
    }

    @Override
    public void requireNoCapture() {
        requireState(captures.getReadHoldCount() == 0, "a call that waits for the card cannot be made in a capture");
    }

    @Override
    public void synchronize() {
        requireNoCapture();
        captures.writeLock().lock();
        try {
            context.synchronize();
        } finally {
            captures.writeLock().unlock();
        }
    }

    @Override
    public void afterAllWork(Runnable free) {
        quietly(this::synchronize);
        quietly(free);
    }

    @Override
    public void close() {
        sideQueue.close();
        defaultQueue.close();
        movers.keySet().forEach(recipe -> quietly(() -> kernels.release(recipe)));
        quietly(() -> blocks.trim(0));
        quietly(() -> pinnedBlocks.trim(0));
    }

    static void quietly(Runnable closing) {
        try {
            closing.run();
        } catch (AttentionException e) {
            System.getLogger("dev.attention4j").log(System.Logger.Level.DEBUG, "while closing", e);
        }
    }

    /** Returns memory from the cache, to which it goes back for the same user. */
    Allocation borrow(long bytes, Optional<WorkQueue> user, Supplier<Optional<WorkQueue>> lastUser) {
        BlockCache.Block block = blocks.take(Math.max(bytes, SMALLEST_BYTES), user);
        return new Allocation(
                this, block.address(), bytes, Optional.empty(), reclaimer, () -> blocks.give(block, lastUser.get()));
    }

    /** Returns one of the few kernels that move data, which stay loaded. */
    Context.Function mover(KernelRecipe recipe) {
        return movers.computeIfAbsent(recipe, kernels::acquire);
    }

    /** Returns the card of a tensor that is on another. */
    Optional<Card> otherHolder(Tensor tensor) {
        CudaDevice holder = Tensors.isOnCard(tensor) ? registry.holderOf(tensor) : device;
        return holder.equals(device) ? Optional.empty() : Optional.of(registry.card(holder));
    }

    long capture(long stream, Runnable action) {
        captures.readLock().lock();
        try {
            return context.capture(stream, action);
        } finally {
            captures.readLock().unlock();
        }
    }

    /** Allocates, if need be again after freeing what is idle or was dropped. */
    private <T> T persistently(Supplier<T> allocation) {
        try {
            return allocation.get();
        } catch (AttentionException _) {
            Reclaimer.collect();
            blocks.trim(0);
            pinnedBlocks.trim(0);
            return allocation.get();
        }
    }
}
