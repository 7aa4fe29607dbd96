package dev.attention4j.cli.bench;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.attention4j.AttentionException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Native memory that grows on demand and is not cleared. An arena would zero gigabytes on one thread; here the threads
 * that fill the pages are the first to touch them.
 */
@SuppressWarnings("restricted")
final class ReusedMemory implements AutoCloseable {
    private static final MethodHandle MALLOC = function("malloc", FunctionDescriptor.of(ADDRESS, JAVA_LONG));
    private static final MethodHandle FREE = function("free", FunctionDescriptor.ofVoid(ADDRESS));
    private static final int ALIGNMENT = 64;

    private MemorySegment block = MemorySegment.NULL;
    private MemorySegment aligned = MemorySegment.NULL;

    /** Makes room for this many bytes, and returns whether that took new memory, which ends all use of the old. */
    boolean grow(long bytes) {
        if (bytes <= aligned.byteSize()) {
            return false;
        }
        close();
        long machine = Machine.host().memoryBytes();
        block = bytes < machine ? (MemorySegment) call(MALLOC, bytes + ALIGNMENT) : MemorySegment.NULL;
        if (block.address() == 0) {
            throw new AttentionException(
                    "cannot allocate " + bytes + " bytes for made-up data, on a machine with " + machine);
        }
        aligned = block.reinterpret(bytes + ALIGNMENT).asSlice(Math.floorMod(-block.address(), ALIGNMENT), bytes);
        return true;
    }

    MemorySegment memory() {
        return aligned;
    }

    @Override
    public void close() {
        call(FREE, block);
        block = MemorySegment.NULL;
        aligned = MemorySegment.NULL;
    }

    private static MethodHandle function(String name, FunctionDescriptor signature) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), signature);
    }

    private static Object call(MethodHandle function, Object argument) {
        try {
            return function.invoke(argument);
        } catch (Throwable e) {
            throw new AttentionException("the C library's allocator failed", e);
        }
    }
}
