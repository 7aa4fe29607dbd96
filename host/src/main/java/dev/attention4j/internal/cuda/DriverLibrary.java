package dev.attention4j.internal.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.attention4j.AttentionException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Calls the driver's functions by name. The arguments of a function's first call give its signature: an {@code
 * Integer} is an int, a {@code Long} a handle, size or device address, and a {@code MemorySegment} a host pointer.
 */
@SuppressWarnings("restricted")
final class DriverLibrary {
    static final int SUCCESS = 0;

    private static final int LONGEST_MESSAGE = 1024;

    private final SymbolLookup symbols;
    private final Map<String, MethodHandle> handles = new ConcurrentHashMap<>();

    DriverLibrary(SymbolLookup symbols) {
        this.symbols = symbols;
    }

    /** Calls a function, and returns its status. */
    int status(String function, Object... arguments) {
        try {
            return (int) link(function, arguments).invokeExact(arguments);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AttentionException("calling " + function + " failed", e);
        }
    }

    /** Calls a function, and throws unless it succeeds. */
    void call(String function, Object... arguments) {
        check(function, status(function, arguments));
    }

    /** Calls a function whose first parameter receives an int, a handle or a size, and returns that. */
    long get(String function, Object... others) {
        return result(arguments -> call(function, arguments), others);
    }

    static long result(Consumer<Object[]> function, Object... others) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(JAVA_LONG);
            Object[] arguments = new Object[1 + others.length];
            arguments[0] = result;
            System.arraycopy(others, 0, arguments, 1, others.length);
            function.accept(arguments);
            return result.get(JAVA_LONG, 0);
        }
    }

    void check(String function, int status) {
        if (status != SUCCESS) {
            throw new AttentionException(function + " failed: " + describe(status));
        }
    }

    String describe(int status) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(ADDRESS);
            String meaning = status("cuGetErrorString", status, text) == SUCCESS
                    ? text.get(ADDRESS, 0).reinterpret(LONGEST_MESSAGE).getString(0)
                    : "unknown error";
            return meaning + " (CUDA error " + status + ")";
        }
    }

    MethodHandle link(String function, Object... arguments) {
        MethodHandle known = handles.get(function);
        return known != null ? known : handles.computeIfAbsent(function, _ -> downcall(function, arguments));
    }

    private MethodHandle downcall(String function, Object[] arguments) {
        MemoryLayout[] layouts = Arrays.stream(arguments)
                .map(argument -> switch (argument) {
                    case Integer _ -> JAVA_INT;
                    case Long _ -> JAVA_LONG;
                    default -> ADDRESS;
                })
                .toArray(MemoryLayout[]::new);
        MemorySegment address = symbols.find(function)
                .orElseThrow(() -> new AttentionException("the NVIDIA driver lacks " + function + "; update it"));
        return Linker.nativeLinker()
                .downcallHandle(address, FunctionDescriptor.of(JAVA_INT, layouts))
                .asSpreader(Object[].class, arguments.length);
    }
}
