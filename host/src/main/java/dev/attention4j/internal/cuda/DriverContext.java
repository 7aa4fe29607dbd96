package dev.attention4j.internal.cuda;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.attention4j.AttentionException;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.TensorMap;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A context of the installed driver, which is made current for each call alone, since threads come and go. */
record DriverContext(DriverLibrary library, long handle) implements Context {
    private static final int OUT_OF_MEMORY = 2;
    private static final int STREAM_NON_BLOCKING = 1;
    private static final int PINNED_FOR_ALL_CARDS = 3;
    private static final int EVENT_WITH_TIMING = 0;
    private static final int EVENT_WITHOUT_TIMING = 2;
    private static final int CAPTURE_RELAXED = 2;

    private static final int FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8;
    private static final int JIT_ERROR_LOG = 5;
    private static final int JIT_ERROR_LOG_BYTES = 6;

    private static final int LOG_BYTES = 4096;
    private static final int MAP_16_BITS = 1;
    private static final int MAP_SWIZZLE_128 = 3;
    private static final int MAP_FETCH_128 = 2;

    /** No interleaving, and zeros outside the tensor. */
    private static final int MAP_PLAIN = 0;

    @Override
    public long freeBytes() {
        try (Arena arena = Arena.ofConfined()) {
            return get("cuMemGetInfo_v2", arena.allocate(JAVA_LONG));
        }
    }

    @Override
    public long allocate(long bytes) {
        return allocate(
                () -> bytes + " bytes on the card, where " + freeBytes() + " are free; free some, or set a memory"
                        + " limit so that a call on host tensors runs in chunks",
                "cuMemAlloc_v2",
                bytes);
    }

    @Override
    public void free(long address) {
        besideCaptures(() -> call("cuMemFree_v2", address));
    }

    @Override
    @SuppressWarnings("restricted")
    public Pinned allocatePinned(long bytes, Arena arena) {
        long address = allocate(() -> bytes + " bytes of pinned memory", "cuMemHostAlloc", bytes, PINNED_FOR_ALL_CARDS);
        return new Pinned(address, MemorySegment.ofAddress(address).reinterpret(bytes, arena, null));
    }

    @Override
    public void freePinned(long address) {
        besideCaptures(() -> call("cuMemFreeHost", address));
    }

    @Override
    public void copy(long source, long target, long bytes, long stream) {
        call("cuMemcpyAsync", target, source, bytes, stream);
    }

    @Override
    public void clear(long address, long bytes, long stream) {
        call("cuMemsetD8Async", address, 0, bytes, stream);
    }

    @Override
    public byte[] encode(TiledTensor tensor) {
        List<TiledTensor.Axis> axes = tensor.axes();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment map = arena.allocate(TensorMap.BYTES, TensorMap.BYTES);
            call(
                    "cuTensorMapEncodeTiled",
                    map,
                    MAP_16_BITS,
                    axes.size(),
                    tensor.address(),
                    arena.allocateFrom(
                            JAVA_LONG,
                            axes.stream().mapToLong(TiledTensor.Axis::size).toArray()),
                    arena.allocateFrom(
                            JAVA_LONG,
                            axes.stream()
                                    .skip(1)
                                    .mapToLong(TiledTensor.Axis::strideBytes)
                                    .toArray()),
                    arena.allocateFrom(
                            JAVA_INT,
                            axes.stream().mapToInt(TiledTensor.Axis::box).toArray()),
                    arena.allocateFrom(JAVA_INT, axes.stream().mapToInt(_ -> 1).toArray()),
                    MAP_PLAIN,
                    MAP_SWIZZLE_128,
                    MAP_FETCH_128,
                    MAP_PLAIN);
            return map.toArray(JAVA_BYTE);
        }
    }

    @Override
    public Function load(Kernel kernel) {
        Function[] loaded = new Function[1];
        besideCaptures(() -> loaded[0] = function(kernel, compile(kernel)));
        return loaded[0];
    }

    private Function function(Kernel kernel, long module) {
        try (Arena arena = Arena.ofConfined()) {
            long function = get("cuModuleGetFunction", module, arena.allocateFrom(kernel.name()));
            call("cuFuncSetAttribute", function, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, kernel.sharedBytes());
            return new DriverFunction(this, module, function, kernel);
        } catch (AttentionException e) {
            call("cuModuleUnload", module);
            throw e;
        }
    }

    @Override
    public long createStream() {
        return get("cuStreamCreate", STREAM_NON_BLOCKING);
    }

    @Override
    public void destroyStream(long stream) {
        call("cuStreamDestroy_v2", stream);
    }

    @Override
    public void synchronize(long stream) {
        besideCaptures(() -> call("cuStreamSynchronize", stream));
    }

    @Override
    public void synchronize() {
        call("cuCtxSynchronize");
    }

    @Override
    public void waitFor(long stream, long other) {
        long event = get("cuEventCreate", EVENT_WITHOUT_TIMING);
        try {
            call("cuEventRecord", event, other);
            call("cuStreamWaitEvent", stream, event, 0);
        } finally {
            call("cuEventDestroy_v2", event);
        }
    }

    @Override
    public double[] time(List<Runnable> steps, long stream) {
        List<Long> events = new ArrayList<>();
        try {
            while (events.size() <= steps.size()) {
                events.add(get("cuEventCreate", EVENT_WITH_TIMING));
            }
            call("cuEventRecord", events.getFirst(), stream);
            for (int n = 0; n < steps.size(); n++) {
                steps.get(n).run();
                call("cuEventRecord", events.get(n + 1), stream);
            }
            synchronize(stream);
            return IntStream.range(0, steps.size())
                    .mapToDouble(n ->
                            Float.intBitsToFloat((int) get("cuEventElapsedTime", events.get(n), events.get(n + 1))))
                    .toArray();
        } finally {
            events.forEach(event -> call("cuEventDestroy_v2", event));
        }
    }

    @Override
    public boolean isCapturing(long stream) {
        return second("cuStreamIsCapturing", stream, true) != 0;
    }

    @Override
    public long capture(long stream, Runnable action) {
        call("cuStreamBeginCapture_v2", stream, CAPTURE_RELAXED);
        boolean whole = false;
        long graph;
        try {
            action.run();
            whole = true;
        } finally {
            graph = second("cuStreamEndCapture", stream, whole);
            if (!whole && graph != 0) {
                call("cuGraphDestroy", graph);
            }
        }
        try {
            return get("cuGraphInstantiateWithFlags", graph, 0L);
        } finally {
            call("cuGraphDestroy", graph);
        }
    }

    @Override
    public void launchGraph(long graph, long stream) {
        call("cuGraphLaunch", graph, stream);
    }

    @Override
    public void destroyGraph(long graph) {
        call("cuGraphExecDestroy", graph);
    }

    private long allocate(Supplier<String> what, String function, Object... others) {
        Consumer<Object[]> allocation = arguments -> besideCaptures(() -> {
            int status = status(function, arguments);
            if (status == OUT_OF_MEMORY) {
                throw new AttentionException("cannot allocate " + what.get());
            }
            library.check(function, status);
        });
        return DriverLibrary.result(allocation, others);
    }

    /** Calls a function of a stream whose second parameter receives the result. */
    private long second(String function, long stream, boolean checked) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(JAVA_LONG);
            int status = status(function, stream, result);
            library.check(function, checked ? status : DriverLibrary.SUCCESS);
            return result.get(JAVA_LONG, 0);
        }
    }

    /** Runs calls that the driver would refuse while a framework captures a graph, though they leave it alone. */
    private void besideCaptures(Runnable calls) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mode = arena.allocateFrom(JAVA_INT, CAPTURE_RELAXED);
            library.call("cuThreadExchangeStreamCaptureMode", mode);
            try {
                calls.run();
            } finally {
                library.call("cuThreadExchangeStreamCaptureMode", mode);
            }
        }
    }

    private long compile(Kernel kernel) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment log = arena.allocate(LOG_BYTES + 1);
            MemorySegment options = arena.allocateFrom(JAVA_INT, JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES);
            MemorySegment values = arena.allocateFrom(JAVA_LONG, log.address(), LOG_BYTES);
            try {
                return get("cuModuleLoadDataEx", arena.allocateFrom(kernel.text()), 2, options, values);
            } catch (AttentionException e) {
                throw new AttentionException(
                        "the driver did not compile " + kernel.name() + ": " + e.getMessage() + " " + log.getString(0),
                        e);
            }
        }
    }

    void call(String function, Object... arguments) {
        library.check(function, status(function, arguments));
    }

    long get(String function, Object... others) {
        return DriverLibrary.result(arguments -> call(function, arguments), others);
    }

    private int status(String function, Object... arguments) {
        // A first look-up may park a virtual thread, which must not leave its carrier while the context is current.
        library.find(function);
        library.find("cuCtxPopCurrent_v2");
        library.call("cuCtxPushCurrent_v2", handle);
        try {
            return library.status(function, arguments);
        } finally {
            library.call("cuCtxPopCurrent_v2", NULL);
        }
    }
}
