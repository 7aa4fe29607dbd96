package dev.attention4j.internal.tornado;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A device of one of TornadoVM's back ends, as planning sees it.
 *
 * @param backend the back end's name in lower case, such as {@code opencl}
 * @param number its place among that back end's devices
 */
public record TornadoCard(String backend, int number, String name, boolean isGpu, Limits limits) implements Device {
    /**
     * What the driver allows.
     *
     * @param localBytes the local memory of a work group
     * @param threads the most in a work group
     * @param units the compute units, or multiprocessors
     */
    public record Limits(long memoryBytes, long bufferBytes, long localBytes, int threads, int units, int megahertz) {}

    /**
     * Returns whether a thread can hold 8 x 8 blocks without spilling. Drivers do not tell, so this goes by the name:
     * NVIDIA's cards can, and AMD's Instinct line from gfx90a on.
     */
    boolean hasManyRegisters() {
        return !isGpu || backend.matches("cuda|ptx") || name.matches(".*(NVIDIA|GeForce|Quadro|Tesla|gfx9(0a|4|5)).*");
    }

    /** The SPIR-V back end shifts a long right by an int, which Intel's runtime cannot build. */
    boolean shiftsLongs() {
        return !backend.equals("spirv");
    }

    /** Only the CUDA back end has an intrinsic for it. */
    boolean widensBfloat16() {
        return backend.equals("cuda");
    }

    @Override
    public Engine engine() {
        return Engine.TORNADO;
    }

    @Override
    public String id() {
        return "tornado-" + backend + ":" + number;
    }

    @Override
    public long memoryBytes() {
        return limits.memoryBytes;
    }

    @Override
    public Map<String, String> details() {
        Map<String, String> details = new LinkedHashMap<>();
        details.put("back end", backend);
        details.put("compute units", String.valueOf(limits.units));
        details.put("local memory", limits.localBytes / 1024 + " KB");
        details.put("largest work group", String.valueOf(limits.threads));
        return details;
    }
}
