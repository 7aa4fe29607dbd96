package dev.attention4j.internal.tensorcore;

import dev.attention4j.AttentionException;
import dev.attention4j.Counters;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.kernels.attention.KernelRecipe;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;

/** All that one session or binding holds of a card: a stream, memory and kernels. It counts what they cost. */
final class Resources implements AutoCloseable {
    private final KernelCache cache;
    private final Context context;
    private final long stream;
    private final Map<KernelRecipe, Context.Function> kernels = new HashMap<>();
    private final Deque<Runnable> releases = new ArrayDeque<>();
    private long allocations;
    private long uploaded;
    private long downloaded;

    Resources(KernelCache cache) {
        this.cache = cache;
        this.context = cache.context();
        this.stream = context.createStream();
        releases.push(() -> context.destroyStream(stream));
    }

    Context context() {
        return context;
    }

    /** Returns the stream of all copies. */
    long stream() {
        return stream;
    }

    long allocate(long bytes) {
        long address = context.allocate(Math.max(bytes, Alignment.WIDEST));
        releases.push(() -> context.free(address));
        allocations++;
        return address;
    }

    Context.Function kernel(KernelRecipe recipe) {
        return kernels.computeIfAbsent(recipe, _ -> {
            Context.Function function = cache.acquire(recipe);
            releases.push(() -> cache.release(recipe));
            return function;
        });
    }

    void upload(MemorySegment source, long address) {
        context.upload(source, address, stream);
        uploaded += source.byteSize();
    }

    void download(long address, MemorySegment target) {
        context.download(address, target, stream);
        downloaded += target.byteSize();
    }

    void synchronize() {
        context.synchronize(stream);
    }

    Counters counters() {
        return new Counters(kernels.size(), allocations, uploaded, downloaded);
    }

    /** Waits for the stream and gives everything back. After a fault on the card, it gives back what it still can. */
    @Override
    public void close() {
        if (!releases.isEmpty()) {
            releases.push(this::synchronize);
        }
        while (!releases.isEmpty()) {
            try {
                releases.pop().run();
            } catch (AttentionException e) {
                System.getLogger("dev.attention4j").log(System.Logger.Level.DEBUG, "while closing", e);
            }
        }
    }
}
