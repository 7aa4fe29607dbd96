package dev.attention4j.internal.cuda;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * An NVIDIA card, as its driver describes it.
 *
 * @param architecture the compute capability times ten, such as 90
 * @param sharedBytes the most shared memory that one block may ask for
 * @param driverVersion the CUDA version of the driver, such as 12040 for 12.4
 */
public record CudaDevice(
        int ordinal,
        String name,
        int architecture,
        int multiprocessors,
        int sharedBytes,
        int cacheBytes,
        long memoryBytes,
        int driverVersion)
        implements Device {

    /** Returns whether a kernel's launch can overlap the one before. Graphs can capture that from CUDA 12.3 on. */
    public boolean chainsKernels() {
        return architecture >= 90 && driverVersion >= 12030;
    }

    /** Returns a version such as {@code 12.4}. */
    public static String version(int encoded) {
        return encoded / 1000 + "." + encoded % 1000 / 10;
    }

    /** Returns the most threads that one multiprocessor holds. */
    public int residentThreads() {
        return architecture == 75 ? 1024 : architecture % 10 == 0 && architecture <= 100 ? 2048 : 1536;
    }

    @Override
    public Engine engine() {
        return Engine.TENSOR_CORE;
    }

    @Override
    public String id() {
        return "cuda:" + ordinal;
    }

    @Override
    public boolean isGpu() {
        return true;
    }

    @Override
    public Map<String, String> details() {
        Map<String, String> details = new LinkedHashMap<>();
        details.put("architecture", "sm_" + architecture);
        details.put("multiprocessors", String.valueOf(multiprocessors));
        details.put("shared memory", sharedBytes / 1024 + " KB");
        details.put("L2 cache", cacheBytes / (1024 * 1024) + " MB");
        details.put("driver", "CUDA " + version(driverVersion));
        return Collections.unmodifiableMap(details);
    }
}
