package dev.attention4j.mpi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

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

/** Calls Open MPI's C library, in which every handle is a pointer. */
@SuppressWarnings("restricted")
final class LibMpi {
    private static final String PROPERTY = "attention4j.mpi.library";
    private static final int LONGEST_ERROR = 256;
    private static final Map<String, MethodHandle> FUNCTIONS = new ConcurrentHashMap<>();
    private static SymbolLookup library;

    private LibMpi() {}

    /** Returns a function's or a predefined handle's address. */
    static synchronized MemorySegment symbol(String name) {
        if (library == null) {
            String file = System.getProperty(PROPERTY, "libmpi.so.40");
            try {
                library = SymbolLookup.libraryLookup(file, Arena.global());
            } catch (IllegalArgumentException e) {
                throw new AttentionException(
                        "cannot load " + file + "; install Open MPI, or name its library with -D" + PROPERTY, e);
            }
        }
        return library.find(name)
                .orElseThrow(() -> new AttentionException("the MPI library lacks " + name + ", so it is not Open MPI"));
    }

    /** Calls a function whose arguments are ints and pointers. */
    static void call(String function, Object... arguments) {
        int code = invoke(function, arguments);
        if (code != 0) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment text = arena.allocate(LONGEST_ERROR + 1);
                invoke("MPI_Error_string", code, text, arena.allocate(JAVA_INT));
                throw new AttentionException(function + " failed: " + text.getString(0));
            }
        }
    }

    /** Calls a function with one more argument, through which it returns an int. */
    static int askInt(String function, Object... arguments) {
        return ask(function, arguments).get(JAVA_INT, 0);
    }

    /** The same for a handle. */
    static MemorySegment askHandle(String function, Object... arguments) {
        return ask(function, arguments).get(ADDRESS, 0);
    }

    /** Returns a pointer to a handle, for a function that changes it. */
    static MemorySegment pointerTo(MemorySegment handle) {
        return Arena.ofAuto().allocateFrom(ADDRESS, handle);
    }

    private static MemorySegment ask(String function, Object... arguments) {
        MemorySegment answer = pointerTo(MemorySegment.NULL);
        Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
        all[arguments.length] = answer;
        call(function, all);
        return answer;
    }

    private static int invoke(String function, Object... arguments) {
        MethodHandle handle = FUNCTIONS.computeIfAbsent(function, _ -> {
            MemoryLayout[] types = Arrays.stream(arguments)
                    .map(argument -> argument instanceof Integer ? JAVA_INT : ADDRESS)
                    .toArray(MemoryLayout[]::new);
            return Linker.nativeLinker().downcallHandle(symbol(function), FunctionDescriptor.of(JAVA_INT, types));
        });
        try {
            return (int) handle.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AttentionException("cannot call " + function + ": " + e, e);
        }
    }
}
