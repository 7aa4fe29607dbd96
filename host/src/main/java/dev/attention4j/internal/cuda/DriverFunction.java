package dev.attention4j.internal.cuda;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.TensorMap;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A kernel in a context of the installed driver. It keeps the native memory that a launch needs. */
final class DriverFunction implements Context.Function {
    private static final int REGISTERS = 4;
    private static final int PROGRAMMATIC_STREAM_SERIALIZATION = 6;
    private static final int ATTRIBUTE_BYTES = 72;
    private static final int MOST_PARAMETER_BYTES = 4096;

    /** Where a {@code CUlaunchConfig} has its stream: after the grid, the block and the shared memory. */
    private static final int STREAM_OFFSET = 32;

    private final DriverContext context;
    private final long module;
    private final long function;
    private final int threads;
    private final int sharedBytes;
    private final boolean startsEarly;
    private final Arena arena = Arena.ofAuto();
    private final MemorySegment parameters = arena.allocate(MOST_PARAMETER_BYTES, TensorMap.BYTES);
    private final MemorySegment pointers = arena.allocateFrom(JAVA_LONG, parameters.address());
    private final MemorySegment earlyLaunch;

    DriverFunction(DriverContext context, long module, long function, Kernel kernel) {
        this.context = context;
        this.module = module;
        this.function = function;
        threads = kernel.threads();
        sharedBytes = kernel.sharedBytes();
        startsEarly = kernel.startsEarly();
        MemorySegment attribute = arena.allocate(ATTRIBUTE_BYTES, Long.BYTES)
                .copyFrom(MemorySegment.ofArray(new long[] {PROGRAMMATIC_STREAM_SERIALIZATION, 1}));
        earlyLaunch = arena.allocateFrom(JAVA_LONG, 0, 0, 0, 0, 0, attribute.address(), 1)
                .copyFrom(MemorySegment.ofArray(new int[] {1, 1, 1, threads, 1, 1, sharedBytes}));
    }

    @Override
    public synchronized void launch(int blocks, byte[] values, long stream) {
        MemorySegment.copy(values, 0, parameters, JAVA_BYTE, 0, values.length);
        if (startsEarly) {
            earlyLaunch.set(JAVA_INT, 0, blocks);
            earlyLaunch.set(JAVA_LONG, STREAM_OFFSET, stream);
            context.call("cuLaunchKernelEx", earlyLaunch, function, pointers, NULL);
        } else {
            context.call("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, sharedBytes, stream, pointers, NULL);
        }
    }

    @Override
    public int registers() {
        return (int) context.get("cuFuncGetAttribute", REGISTERS, function);
    }

    @Override
    public int residentBlocks() {
        return (int) context.get("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, threads, sharedBytes);
    }

    @Override
    public void unload() {
        context.call("cuModuleUnload", module);
    }
}
