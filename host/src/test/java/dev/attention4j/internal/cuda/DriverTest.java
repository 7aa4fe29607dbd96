package dev.attention4j.internal.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.tensorcore.TensorCoreBackend;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.junit.jupiter.api.Test;

/** What the engine says of drivers that it cannot use. The drivers here are Java, behind native function pointers. */
@SuppressWarnings("restricted")
class DriverTest {
    private static final int NO_DEVICE = 100;
    private static final int VERSION_MISMATCH = 803;

    @Test
    void namesAMissingLibrary() {
        var backend = new TensorCoreBackend(() -> Driver.load("libcuda-absent.so"));
        assertThat(backend.devices()).isEmpty();
        assertThat(backend.absence()).contains("libcuda-absent.so was not found", "install the driver");
    }

    @Test
    void namesBothVersionsOfAnOldDriver() throws ReflectiveOperationException {
        TensorCoreBackend backend = withDriver(11_020, 0);
        assertThat(backend.devices()).isEmpty();
        assertThat(backend.absence()).contains("CUDA 11.5 or newer", "is for 11.2", "update");
        assertThat(backend.missesGpu()).isTrue();
    }

    @Test
    void passesOnWhyTheDriverDidNotStart() throws ReflectiveOperationException {
        assertThat(withDriver(12_040, VERSION_MISMATCH).absence())
                .contains("its own words (CUDA error 803)", "nvidia-smi");
        assertThat(withDriver(12_040, VERSION_MISMATCH).missesGpu()).isTrue();
        assertThat(withDriver(12_040, NO_DEVICE).missesGpu()).isFalse();
    }

    @Test
    void namesAFunctionThatTheDriverLacks() throws ReflectiveOperationException {
        assertThat(withDriver(12_040, 0).absence()).contains("lacks cuDeviceGetCount");
    }

    private static TensorCoreBackend withDriver(int version, int status) throws ReflectiveOperationException {
        MemorySegment words = Arena.global().allocateFrom("its own words");
        Map<String, MemorySegment> functions = Map.of(
                "cuDriverGetVersion", function(arguments -> write(arguments[0], version), ADDRESS),
                "cuInit", function(_ -> status, JAVA_INT),
                "cuGetErrorString", function(arguments -> write(arguments[1], words), JAVA_INT, ADDRESS));
        return new TensorCoreBackend(() -> new Driver(name -> Optional.ofNullable(functions.get(name))));
    }

    private static int write(Object pointer, Object value) {
        MemorySegment target = ((MemorySegment) pointer).reinterpret(Long.BYTES);
        if (value instanceof MemorySegment address) {
            target.set(ADDRESS, 0, address);
        } else {
            target.set(JAVA_INT, 0, (int) value);
        }
        return 0;
    }

    private static MemorySegment function(ToIntFunction<Object[]> body, MemoryLayout... parameters)
            throws ReflectiveOperationException {
        var descriptor = FunctionDescriptor.of(JAVA_INT, parameters);
        var handle = MethodHandles.lookup()
                .findVirtual(ToIntFunction.class, "applyAsInt", MethodType.methodType(int.class, Object.class))
                .bindTo(body)
                .asCollector(Object[].class, parameters.length)
                .asType(descriptor.toMethodType());
        return Linker.nativeLinker().upcallStub(handle, descriptor, Arena.global());
    }
}
