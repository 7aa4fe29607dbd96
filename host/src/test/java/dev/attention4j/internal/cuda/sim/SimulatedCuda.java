package dev.attention4j.internal.cuda.sim;

import dev.attention4j.AttentionException;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.TiledTensor;
import dev.attention4j.kernels.ptx.Kernel;
import java.lang.foreign.Arena;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * A driver with one card and one context. What is enqueued runs only when something waits for its stream, so a missing
 * wait, or memory that is reused too soon, shows.
 */
public final class SimulatedCuda implements Cuda, Context {
    private final CudaDevice device;
    private final DeviceMemory memory = new DeviceMemory();
    private final Map<Long, Deque<Runnable>> streams = new HashMap<>(Map.of(0L, new ArrayDeque<>()));
    private final Set<Function> functions = new HashSet<>();
    private final Map<Long, List<Runnable>> captures = new HashMap<>();
    private final Map<Long, List<Runnable>> graphs = new HashMap<>();
    private final Map<Long, Long> pinned = new HashMap<>();
    private long launches;
    private long lastStream;
    private long loads;
    private final Map<Thread, Long> waits = new HashMap<>();
    private boolean runsKernels = true;

    public SimulatedCuda(CudaDevice device) {
        this.device = device;
    }

    /** Makes launches do nothing, for tests of bookkeeping alone. */
    public SimulatedCuda withoutKernels() {
        runsKernels = false;
        return this;
    }

    public synchronized long usedBytes() {
        return memory.used() - pinnedBytes();
    }

    public synchronized int openStreams() {
        return streams.size() - 1;
    }

    public synchronized int loadedKernels() {
        return functions.size();
    }

    /** Returns how often a kernel has been loaded. */
    public synchronized long loads() {
        return loads;
    }

    /** Returns how many kernels have been launched or captured. */
    public synchronized long launches() {
        return launches;
    }

    /** Returns how often this thread has waited for a stream. Another frees what was dropped, and waits for that. */
    public synchronized long waits() {
        return waits.getOrDefault(Thread.currentThread(), 0L);
    }

    public synchronized long pinnedBytes() {
        return pinned.values().stream().mapToLong(Long::longValue).sum();
    }

    @Override
    public synchronized Optional<CudaDevice> holderOf(long address) {
        return Optional.of(device).filter(_ -> memory.holds(address));
    }

    @Override
    public List<CudaDevice> devices() {
        return List.of(device);
    }

    @Override
    public Context primaryContext(CudaDevice card) {
        return this;
    }

    @Override
    public Optional<Context> foreignContext(CudaDevice card) {
        return Optional.empty();
    }

    @Override
    public synchronized long freeBytes() {
        return device.memoryBytes() - usedBytes();
    }

    @Override
    public synchronized long allocate(long bytes) {
        if (bytes > freeBytes()) {
            throw new AttentionException("cannot allocate " + bytes + " bytes on the card");
        }
        return memory.allocate(Math.toIntExact(bytes));
    }

    @Override
    public synchronized void free(long address) {
        List.copyOf(streams.keySet()).forEach(this::drain);
        memory.free(address);
    }

    @Override
    public synchronized Pinned allocatePinned(long bytes, Arena arena) {
        long address = memory.allocate(Math.toIntExact(bytes));
        pinned.put(address, bytes);
        return new Pinned(address, memory.segment(address, bytes));
    }

    @Override
    public synchronized void freePinned(long address) {
        pinned.remove(address);
        free(address);
    }

    @Override
    public void copy(long source, long target, long bytes, long stream) {
        enqueue(stream, () -> memory.segment(target, bytes).copyFrom(memory.segment(source, bytes)));
    }

    @Override
    public void clear(long address, long bytes, long stream) {
        enqueue(stream, () -> memory.segment(address, bytes).fill((byte) 0));
    }

    @Override
    public byte[] encode(TiledTensor tensor) {
        return CopyEngine.encode(tensor);
    }

    @Override
    public synchronized Function load(Kernel kernel) {
        if (kernel.sharedBytes() > device.sharedBytes()) {
            throw new AssertionError(kernel.name() + " asks for " + kernel.sharedBytes() + " bytes of shared memory");
        }
        var function = new Interpreted(runsKernels ? Optional.of(new Program(kernel)) : Optional.empty());
        functions.add(function);
        loads++;
        return function;
    }

    @Override
    public synchronized long createStream() {
        streams.put(++lastStream, new ArrayDeque<>());
        return lastStream;
    }

    @Override
    public synchronized void destroyStream(long stream) {
        drain(stream);
        streams.remove(stream);
    }

    @Override
    public synchronized void synchronize(long stream) {
        if (isCapturing(stream)) {
            throw new AssertionError("waiting for a stream would break its capture");
        }
        waits.merge(Thread.currentThread(), 1L, Long::sum);
        drain(stream);
    }

    @Override
    public synchronized void synchronize() {
        List.copyOf(streams.keySet()).forEach(this::synchronize);
    }

    @Override
    public synchronized void waitFor(long stream, long other) {
        boolean[] reached = {false};
        enqueue(other, () -> reached[0] = true);
        enqueue(stream, () -> {
            while (!reached[0]) {
                streams.get(other).removeFirst().run();
            }
        });
    }

    @Override
    public double[] time(List<Runnable> steps, long stream) {
        return steps.stream()
                .mapToDouble(step -> {
                    long start = System.nanoTime();
                    step.run();
                    synchronize(stream);
                    return (System.nanoTime() - start) / 1e6;
                })
                .toArray();
    }

    @Override
    public synchronized boolean isCapturing(long stream) {
        return captures.containsKey(stream);
    }

    @Override
    public synchronized long capture(long stream, Runnable action) {
        captures.put(stream, new ArrayList<>());
        try {
            action.run();
            graphs.put(++lastStream, captures.get(stream));
            return lastStream;
        } finally {
            captures.remove(stream);
        }
    }

    @Override
    public synchronized void launchGraph(long graph, long stream) {
        graphs.get(graph).forEach(node -> enqueue(stream, node));
    }

    @Override
    public synchronized void destroyGraph(long graph) {
        graphs.remove(graph);
    }

    private synchronized void enqueue(long stream, Runnable work) {
        (isCapturing(stream) ? captures.get(stream) : streams.get(stream)).add(work);
    }

    private void drain(long stream) {
        for (Runnable work; (work = streams.get(stream).poll()) != null; ) {
            work.run();
        }
    }

    private final class Interpreted implements Function {
        private final Optional<Program> program;

        Interpreted(Optional<Program> program) {
            this.program = program;
        }

        @Override
        public void launch(int blocks, byte[] parameters, long stream) {
            byte[] copy = parameters.clone();
            launches++;
            enqueue(stream, () -> {
                if (blocks < 1 || !functions.contains(this)) {
                    throw new AssertionError("a launch with no blocks, or of a kernel that is not loaded");
                }
                program.ifPresent(code -> new Block(code, memory, copy, blocks).runAll());
            });
        }

        @Override
        public int registers() {
            return 255;
        }

        @Override
        public int residentBlocks() {
            return 1;
        }

        @Override
        public void unload() {
            synchronized (SimulatedCuda.this) {
                functions.remove(this);
            }
        }
    }
}
