package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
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
    @Override
    public Engine engine() {
        return Engine.CPU;
    }

    @Override
    public List<Device> devices() {
        Map<String, String> details = new LinkedHashMap<>();
        details.put("cores", Integer.toString(Workers.cores()));
        details.put(
                "vectors",
                vectors() + KernelChoice.obstacle().map(why -> ": " + why).orElse(""));
        return List.of(new HostDevice(Engine.CPU, Collections.unmodifiableMap(details)));
    }

    @Override
    public List<String> refusals(Problem problem, Device device) {
        return Tilings.refusals(problem.settings().requested());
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
        return "The cpu engine generates no code. It runs " + ForwardWorker.class.getName() + " on "
                + KERNELS.getClass().getSimpleName() + ", as the JVM compiles them.";
    }

    @Override
    public List<Tiling> candidates(Problem problem, Device device) {
        return Tilings.candidates(problem);
    }

    @Override
    public Estimate estimate(Problem problem, Device device, Tiling tiling) {
        return Tilings.estimate(problem, tiling);
    }

    @Override
    public Footprint footprint(Problem problem, Device device, Tiling tiling) {
        long scratch = Tilings.scratchBytes(problem, tiling);
        if (problem.gradients().isEmpty()) {
            return Footprint.NONE.plus(scratch * tiling.threads(), 1);
        }
        long keySums = Math.min(problem.longestKey() * Tilings.rowFloats(problem), Backward.MOST_KEY_SUMS);
        return Footprint.NONE
                .plus(2 * scratch * tiling.threads(), 1)
                .plus(keySums * tiling.threads(), Float.BYTES)
                .plus(2 * problem.like(Slot.LSE).elements(), Float.BYTES);
    }

    @Override
    public Footprint room(Device device) {
        return Footprint.UNLIMITED;
    }

    @Override
    public void run(Problem problem, Device device, Tiling tiling, Map<Slot, Tensor> outputs) {
        super.run(problem.has(Slot.MASK) ? problem.summarized() : problem, device, tiling, outputs);
    }

    @Override
    protected HostPasses passes(Tiling tiling) {
        return new HostPasses() {
            @Override
            public void forward(Problem problem, Map<Slot, Tensor> results) {
                KernelChoice.warnOnce();
                WarmUp.before(problem);
                ForwardWorker.run(new CpuCall(problem, Tilings.refit(tiling, problem), results, statistics(results)));
            }

            @Override
            public void backward(Problem problem, Set<Gradient> wanted, Map<Slot, Tensor> results) {
                Backward.run(new CpuCall(problem, tiling, results, statistics(results)), wanted);
            }
        };
    }

    private static Tensor statistics(Map<Slot, Tensor> results) {
        return results.getOrDefault(Slot.STATISTICS, Tensor.of(new float[0]));
    }

    private static String vectors() {
        return KERNELS.lanes() == 1 ? "scalar code" : KERNELS.lanes() + " floats a vector";
    }
}
