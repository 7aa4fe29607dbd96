package dev.attention4j.internal.reference;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.HostBackend;
import dev.attention4j.internal.engine.HostDevice;
import dev.attention4j.internal.engine.HostPasses;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The {@code reference} engine: {@link Naive} in float64. It has no tiles, and ignores a requested tiling. */
public final class ReferenceBackend extends HostBackend {
    private static final long MOST_KEYS = Integer.MAX_VALUE - 8;
    private static final double PRODUCTS_A_SECOND = 1e9;
    private static final List<Device> DEVICES = List.of(new HostDevice(Engine.REFERENCE, Map.of("sums", "float64")));

    @Override
    public Engine engine() {
        return Engine.REFERENCE;
    }

    @Override
    public List<Device> devices() {
        return DEVICES;
    }

    @Override
    public List<String> refusals(Problem problem, Device device) {
        return problem.longestKey() <= MOST_KEYS
                ? List.of()
                : List.of("a sequence must have fewer than 2^31 keys, but has " + problem.longestKey() + "; use cpu");
    }

    @Override
    public Tiling tiling(Problem problem, Device device) {
        return problem.settings().requested().orElse(new Tiling(64, 64, 1, 1, 1));
    }

    @Override
    public String kernel(Problem problem, Device device, Tiling tiling) {
        return "naive float64";
    }

    @Override
    public String source(Problem problem, Device device, Tiling tiling) {
        return "The reference engine runs the Java of " + Naive.class.getName() + ".";
    }

    @Override
    public List<Tiling> candidates(Problem problem, Device device) {
        return List.of(tiling(problem, device));
    }

    @Override
    public Estimate estimate(Problem problem, Device device, Tiling tiling) {
        double scores = (double) problem.batch() * problem.heads() * problem.longestQuery() * problem.longestKey();
        long bytes = footprint(problem, device, tiling).bytes();
        return new Estimate("1x1", bytes, scores * (problem.headSize() + problem.valueSize()) / PRODUCTS_A_SECOND);
    }

    @Override
    public Footprint footprint(Problem problem, Device device, Tiling tiling) {
        return Footprint.NONE.plus(
                problem.longestKey() * ((long) problem.headSize() + problem.valueSize()), Float.BYTES);
    }

    @Override
    public Footprint room(Device device) {
        return Footprint.UNLIMITED;
    }

    /** Saves nothing: backward works each row's weights out again, in float64. */
    @Override
    public Set<Slot> saved(Problem problem) {
        return Set.of();
    }

    @Override
    protected HostPasses passes(Tiling tiling) {
        return new HostPasses() {
            @Override
            public boolean readsDenseMasks() {
                return true;
            }

            @Override
            public void forward(Problem problem, Map<Slot, Tensor> results) {
                write(problem.withGradients(Set.of()), results, Set.of(Slot.OUT, Slot.LSE));
            }

            @Override
            public void backward(Problem problem, Set<Gradient> wanted, Map<Slot, Tensor> results) {
                write(
                        problem.withGradients(wanted),
                        results,
                        wanted.stream().map(Slot::of).toList());
            }
        };
    }

    private static void write(Problem problem, Map<Slot, Tensor> results, Collection<Slot> slots) {
        Map<Slot, Tensor> written = new EnumMap<>(results);
        written.keySet().retainAll(slots);
        Naive.run(problem, Precision.EXACT, written, Map.of());
    }
}
