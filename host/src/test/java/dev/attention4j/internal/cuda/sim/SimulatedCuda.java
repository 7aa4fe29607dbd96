package dev.attention4j.internal.cuda.sim;

import dev.attention4j.AttentionException;
import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.TiledTensor;
import dev.attention4j.kernels.ptx.Kernel;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** A driver with one card and one context. What is enqueued runs at once, or is recorded while a graph is captured. */
public final class SimulatedCuda implements Cuda, Context {
    private final CudaDevice device;
    private final DeviceMemory memory = new DeviceMemory();
    private final Set<Long> streams = new HashSet<>();
    private final Set<Function> functions = new HashSet<>();
    private Optional<List<Runnable>> graph = Optional.empty();
    private long lastStream;
    private long loads;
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
        return memory.used();
    }

    public synchronized int openStreams() {
        return streams.size();
    }

    public synchronized int loadedKernels() {
        return functions.size();
    }

    /** Returns how often a kernel has been loaded. */
    public synchronized long loads() {
        return loads;
    }

    /** Records what an action enqueues, and returns its replay. As on a card, the action may do nothing else. */
    public synchronized Runnable capture(Runnable action) {
        List<Runnable> nodes = new ArrayList<>();
        graph = Optional.of(nodes);
        try {
            action.run();
        } finally {
            graph = Optional.empty();
        }
        return () -> nodes.forEach(this::enqueue);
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
        return device.memoryBytes() - memory.used();
    }

    @Override
    public synchronized long allocate(long bytes) {
        requireNoCapture();
        if (bytes > freeBytes()) {
            throw new AttentionException("cannot allocate " + bytes + " bytes on the card");
        }
        return memory.allocate(Math.toIntExact(bytes));
    }

    @Override
    public synchronized void free(long address) {
        requireNoCapture();
        memory.free(address);
    }

    @Override
    public synchronized void upload(MemorySegment source, long address, long stream) {
        memory.segment(address, source.byteSize()).copyFrom(crossing(source));
    }

    @Override
    public synchronized void download(long address, MemorySegment target, long stream) {
        crossing(target).copyFrom(memory.segment(address, target.byteSize()));
    }

    @Override
    public void clear(long address, long bytes, long stream) {
        enqueue(() -> memory.segment(address, bytes).fill((byte) 0));
    }

    @Override
    public byte[] encode(TiledTensor tensor) {
        return CopyEngine.encode(tensor);
    }

    @Override
    public synchronized Function load(Kernel kernel) {
        requireNoCapture();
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
        streams.add(++lastStream);
        return lastStream;
    }

    @Override
    public synchronized void destroyStream(long stream) {
        streams.remove(stream);
    }

    @Override
    public void synchronize(long stream) {
        requireNoCapture();
    }

    @Override
    public void synchronize() {
        requireNoCapture();
    }

    private synchronized void enqueue(Runnable work) {
        graph.ifPresentOrElse(nodes -> nodes.add(work), work);
    }

    private MemorySegment crossing(MemorySegment host) {
        requireNoCapture();
        if (!host.isNative()) {
            throw new AssertionError("the driver cannot reach the Java heap");
        }
        return host;
    }

    private synchronized void requireNoCapture() {
        if (graph.isPresent()) {
            throw new AssertionError("a call that waits or allocates would break the capture of a graph");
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
            enqueue(() -> {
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
