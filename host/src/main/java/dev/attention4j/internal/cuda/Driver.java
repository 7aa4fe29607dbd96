package dev.attention4j.internal.cuda;

import dev.attention4j.AttentionException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The installed NVIDIA driver. A primary context, once used, is kept until the process ends. */
public final class Driver implements Cuda {
    /** CUDA 11.5 brought PTX 7.5, in which the kernels are written. */
    static final int OLDEST_VERSION = 11050;

    private static final int NO_DEVICE = 100;
    private static final int POINTER_DEVICE_ORDINAL = 9;
    private static final int NAME_BYTES = 256;

    private static final int MULTIPROCESSOR_COUNT = 16;
    private static final int L2_CACHE_SIZE = 38;
    private static final int COMPUTE_CAPABILITY_MAJOR = 75;
    private static final int COMPUTE_CAPABILITY_MINOR = 76;
    private static final int MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97;

    private final DriverLibrary library;
    private final List<CudaDevice> devices;
    private final Map<CudaDevice, DriverContext> primaries = new ConcurrentHashMap<>();

    /** Throws {@link NoDriverException} if the driver is too old or does not start. */
    Driver(SymbolLookup symbols) {
        library = new DriverLibrary(symbols);
        int version = (int) library.get("cuDriverGetVersion");
        if (version < OLDEST_VERSION) {
            throw new NoDriverException(
                    "it needs a driver for CUDA " + CudaDevice.version(OLDEST_VERSION)
                            + " or newer, but this one is for " + CudaDevice.version(version)
                            + "; update the NVIDIA driver",
                    true);
        }
        int status = library.status("cuInit", 0);
        if (status != DriverLibrary.SUCCESS) {
            throw new NoDriverException(
                    "the NVIDIA driver did not start: " + library.describe(status)
                            + "; see what nvidia-smi says, and whether CUDA_VISIBLE_DEVICES hides the card",
                    status != NO_DEVICE);
        }
        devices = IntStream.range(0, (int) library.get("cuDeviceGetCount"))
                .mapToObj(ordinal -> describe(ordinal, version))
                .toList();
    }

    /** Starts the driver, or throws {@link NoDriverException} if there is no usable one. */
    public static Cuda load() {
        if (System.getProperty("os.name").startsWith("Windows")) {
            return load("nvcuda.dll");
        }
        // Even to look for the library makes the JVM warn, which a machine without a card is spared.
        if (!hasCard() && !Driver.class.getModule().isNativeAccessEnabled()) {
            throw new NoDriverException(
                    "it needs an NVIDIA card and its driver, but this machine shows neither; if it has both, start Java"
                            + " with --enable-native-access",
                    false);
        }
        return load("libcuda.so.1");
    }

    @SuppressWarnings("restricted")
    static Cuda load(String file) {
        try {
            return new Driver(SymbolLookup.libraryLookup(file, Arena.global()));
        } catch (IllegalCallerException e) {
            throw new NoDriverException(
                    "it may not call the NVIDIA driver: " + e.getMessage() + "; start Java with --enable-native-access",
                    hasCard());
        } catch (IllegalArgumentException e) {
            throw new NoDriverException(
                    "it needs an NVIDIA card and its driver, but " + file + " was not found; install the driver,"
                            + " and in a container let it see the card",
                    hasCard());
        }
    }

    @Override
    public List<CudaDevice> devices() {
        return devices;
    }

    @Override
    public Context primaryContext(CudaDevice device) {
        return primary(device);
    }

    @Override
    public Optional<Context> foreignContext(CudaDevice device) {
        long current = library.get("cuCtxGetCurrent");
        if (current == 0) {
            return Optional.empty();
        }
        if (library.get("cuCtxGetDevice") != handle(device.ordinal())
                || current == primary(device).handle()) {
            return Optional.empty();
        }
        return Optional.of(new DriverContext(library, current));
    }

    @Override
    public Optional<CudaDevice> holderOf(long address) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ordinal = arena.allocate(ValueLayout.JAVA_LONG);
            if (library.status("cuPointerGetAttribute", ordinal, POINTER_DEVICE_ORDINAL, address)
                    == DriverLibrary.SUCCESS) {
                int found = ordinal.get(ValueLayout.JAVA_INT, 0);
                return devices.stream()
                        .filter(device -> device.ordinal() == found)
                        .findFirst();
            }
        }
        return library.get("cuCtxGetCurrent") == 0
                ? Optional.empty()
                : devices.stream()
                        .filter(device -> handle(device.ordinal()) == library.get("cuCtxGetDevice"))
                        .findFirst();
    }

    private DriverContext primary(CudaDevice device) {
        return primaries.computeIfAbsent(device, _ -> {
            try {
                return new DriverContext(library, library.get("cuDevicePrimaryCtxRetain", handle(device.ordinal())));
            } catch (AttentionException e) {
                throw new AttentionException(
                        "cannot use " + device.id() + ", which may be full or taken by another process: "
                                + e.getMessage(),
                        e);
            }
        });
    }

    private CudaDevice describe(int ordinal, int version) {
        int device = handle(ordinal);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(NAME_BYTES);
            library.call("cuDeviceGetName", name, NAME_BYTES, device);
            return new CudaDevice(
                    ordinal,
                    name.getString(0),
                    10 * attribute(COMPUTE_CAPABILITY_MAJOR, device) + attribute(COMPUTE_CAPABILITY_MINOR, device),
                    attribute(MULTIPROCESSOR_COUNT, device),
                    attribute(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device),
                    attribute(L2_CACHE_SIZE, device),
                    library.get("cuDeviceTotalMem_v2", device),
                    version);
        }
    }

    private int handle(int ordinal) {
        return (int) library.get("cuDeviceGet", ordinal);
    }

    private int attribute(int attribute, int device) {
        return (int) library.get("cuDeviceGetAttribute", attribute, device);
    }

    private static boolean hasCard() {
        return Stream.of("/dev/nvidiactl", "/proc/driver/nvidia", "/usr/lib/wsl/lib/libcuda.so.1")
                .map(Path::of)
                .anyMatch(Files::exists);
    }
}
