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
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Calls the driver's functions by name, with numbers and host pointers. In every ABI that CUDA has, each such argument
 * takes one 64-bit slot and a function ignores slots past its own. So one method handle serves all, and being a constant
 * it is fast from the start.
 */
@SuppressWarnings("restricted")
final class DriverLibrary {
    static final int SUCCESS = 0;

    private static final int LONGEST_MESSAGE = 1024;
    private static final int SLOTS = 12;
    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(FunctionDescriptor.of(
                    JAVA_INT, Collections.nCopies(SLOTS, JAVA_LONG).toArray(MemoryLayout[]::new)));

    private final SymbolLookup symbols;
    private final Map<String, MemorySegment> addresses = new ConcurrentHashMap<>();

    DriverLibrary(SymbolLookup symbols) {
        this.symbols = symbols;
    }

    /** Calls a function, and returns its status. */
    int status(String function, Object... arguments) {
        long[] a = new long[SLOTS];
        for (int n = 0; n < arguments.length; n++) {
            a[n] = arguments[n] instanceof MemorySegment pointer
                    ? pointer.address()
                    : ((Number) arguments[n]).longValue();
        }
        try {
            return (int) CALL.invokeExact(
                    find(function), a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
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

    MemorySegment find(String function) {
        MemorySegment address = addresses.get(function);
        if (address == null) {
            address = symbols.find(function)
                    .orElseThrow(() -> new AttentionException("the NVIDIA driver lacks " + function + "; update it"));
            addresses.put(function, address);
        }
        return address;
    }
}
