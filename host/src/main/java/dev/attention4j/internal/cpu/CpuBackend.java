package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.HostBackend;
import dev.attention4j.internal.engine.HostDevice;
import dev.attention4j.internal.engine.HostPasses;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The engine that runs on any JVM, with every type and option, on the caller's tensors where they lie. */
public final class CpuBackend extends HostBackend {
    private static final Set<Slot> SAVED_IN_16_BITS = Set.of(Slot.STATISTICS, Slot.UNROUNDED);

    @Override
    public Engine engine() {
        return Engine.CPU;
    }

    @Override
    public List<Device> devices() {
        return Found.DEVICES;
    }

    @Override
    public List<String> refusals(Problem problem, Device device) {
        return Tilings.refusals(problem);
    }

    @Override
    public Tiling tiling(Problem problem, Device device) {
        return Tilings.choose(problem);
    }

    @Override
    public String kernel(Problem problem, Device device, Tiling tiling) {
        return (Form.widest(problem) == Form.NARROW ? "decode, " : "register-blocked, ") + vectors();
    }

    @Override
    public String source(Problem problem, Device device, Tiling tiling) {
        return "The cpu engine generates code only for score functions, as bytecode. It runs "
                + ForwardWorker.class.getName() + " on " + (KERNELS.lanes() == 1 ? "ScalarKernels" : "VectorKernels")
                + ", as the JVM compiles them.";
    }

    @Override
    public List<Tiling> candidates(Problem problem, Device device) {
        return Tilings.candidates(problem);
    }

    @Override
    public Estimate estimate(Problem problem, Device device, Tiling tiling) {
        return Tilings.estimate(problem, tiling);
    }

    /** Adds a 16-bit out as it was before its rounding, from which Σ dout·out would have too few digits. */
    @Override
    public Set<Slot> saved(Problem problem) {
        Set<Slot> saved = super.saved(problem);
        return saved.isEmpty() || problem.type() == DataType.FLOAT32 ? saved : SAVED_IN_16_BITS;
    }

    @Override
    public Footprint footprint(Problem problem, Device device, Tiling tiling) {
        long scratch = Tilings.scratchBytes(problem, tiling);
        if (problem.gradients().isEmpty()) {
            return Footprint.NONE.plus(scratch * tiling.threads(), 1);
        }
        Tiling backward = backwardTiling(problem, device, tiling);
        long keySums = Math.min(problem.longestKey() * Tilings.rowFloats(problem), Backward.MOST_KEY_SUMS);
        long saved = saved(problem).stream()
                .mapToLong(slot -> problem.like(slot).elements())
                .sum();
        long tableSums = problem.gradients().contains(Gradient.TABLES)
                ? (long) TableSums.parts(problem) * problem.trainedElements()
                : 0;
        return Footprint.NONE
                .plus(tableSums, Double.BYTES)
                .plus(scratch * tiling.threads() + Tilings.scratchBytes(problem, backward) * backward.threads(), 1)
                .plus(keySums * backward.threads(), Float.BYTES)
                .plus(saved, Float.BYTES);
    }

    @Override
    public Footprint room(Device device) {
        return Footprint.UNLIMITED;
    }

    @Override
    protected HostPasses passes(Tiling tiling) {
        return new CpuPasses(tiling);
    }

    /** Made when first asked for, since it loads the Vector API. */
    private static final class Found {
        static final List<Device> DEVICES = List.of(new HostDevice(Engine.CPU, details()));

        private static Map<String, String> details() {
            Map<String, String> details = new LinkedHashMap<>();
            details.put("cores", Integer.toString(Workers.cores()));
            details.put(
                    "vectors",
                    vectors() + KernelChoice.obstacle().map(why -> ": " + why).orElse(""));
            return Collections.unmodifiableMap(details);
        }
    }

    private static String vectors() {
        return KERNELS.lanes() == 1 ? "scalar code" : KERNELS.lanes() + " floats a vector";
    }
}
