package dev.attention4j.internal.plan;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A pretended GPU and its engine, which holds every tensor in a given room and computes as the reference does. */
record SmallDevice(Engine engine, Footprint room, List<String> reasons) implements Backend, Device {
    static SmallDevice with(Footprint room) {
        return new SmallDevice(Engine.TORNADO, room, List.of());
    }

    @Override
    public List<Device> devices() {
        return List.of(this);
    }

    @Override
    public List<String> refusals(Problem problem, Device device) {
        return reasons;
    }

    @Override
    public Footprint footprint(Problem problem, Device device, Tiling tiling) {
        Footprint footprint = Footprint.NONE;
        for (Tensor tensor : Stream.concat(problem.inputs().keySet().stream(), problem.outputs().stream())
                .map(problem::like)
                .toList()) {
            footprint = footprint.plus(tensor.elements(), tensor.type().bytes());
        }
        return footprint;
    }

    @Override
    public Footprint room(Device device) {
        return room;
    }

    @Override
    public Session open(Problem capacity, Device device, Tiling tiling, WorkQueue queue) {
        if (!footprint(capacity, device, tiling).fitsIn(room)) {
            throw new AssertionError("a chunk does not fit");
        }
        return Backends.REFERENCE.open(capacity, device, tiling, queue);
    }

    @Override
    public Set<Slot> saved(Problem problem) {
        return Set.of();
    }

    @Override
    public Tiling tiling(Problem problem, Device device) {
        return Backends.REFERENCE.tiling(problem, device);
    }

    @Override
    public List<Tiling> candidates(Problem problem, Device device) {
        return Backends.REFERENCE.candidates(problem, device);
    }

    @Override
    public Estimate estimate(Problem problem, Device device, Tiling tiling) {
        return Backends.REFERENCE.estimate(problem, device, tiling);
    }

    @Override
    public String kernel(Problem problem, Device device, Tiling tiling) {
        return name();
    }

    @Override
    public String source(Problem problem, Device device, Tiling tiling) {
        return name();
    }

    @Override
    public String absence() {
        return "";
    }

    @Override
    public String id() {
        return "small:" + engine;
    }

    @Override
    public String name() {
        return "a small device";
    }

    @Override
    public boolean isGpu() {
        return true;
    }

    @Override
    public long memoryBytes() {
        return room.bytes();
    }

    @Override
    public Map<String, String> details() {
        return Map.of();
    }
}
