package dev.attention4j.internal.tensorcore;

import dev.attention4j.Counters;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Occupancy;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A copy on the card of every tensor of a call, and the passes over those. Everything runs in order on one stream. */
final class TensorCoreSession implements Session {
    private final Resources resources;
    private final Passes passes;
    private final Alignment alignment;
    private final Map<Slot, Buffer> buffers = new EnumMap<>(Slot.class);
    private final Optional<Pages> pages;
    private Problem current;

    TensorCoreSession(Resources resources, Passes passes, Problem capacity) {
        this.resources = resources;
        this.passes = passes;
        this.alignment = Alignment.ofBuffers(capacity);
        sizes(capacity).forEach((slot, size) -> buffers.put(slot, size.allocate(resources)));
        this.pages = capacity.storage().pagedKeys()
                ? Optional.of(new Pages(resources, passes, capacity, buffers))
                : Optional.empty();
        if (capacity.storage() == Storage.PACKED_PAGED) {
            // Loads the kernels of decode, which a cache will need beside those of prefill.
            for (long queries : List.of(1, Math.max(1, Job.FEW_ROWS / capacity.group()))) {
                long length = Math.min(queries, capacity.queryCapacity());
                point(capacity.withSequences(List.of(new Sequence(0, length, 0, length, 0))));
            }
        }
        point(capacity);
    }

    /** Returns the buffers for a problem's own tensors. Padded rows let every head size and length use wide accesses. */
    static Map<Slot, Buffer.Size> sizes(Problem capacity) {
        Map<Slot, Buffer.Size> sizes = new EnumMap<>(Slot.class);
        capacity.inputs().keySet().forEach(slot -> sizes.put(slot, size(slot, capacity.like(slot))));
        capacity.outputs().forEach(slot -> sizes.put(slot, size(slot, capacity.like(slot))));
        return sizes;
    }

    @Override
    public void upload(Problem problem, Set<Slot> inputs) {
        point(problem);
        passes.tables().update(problem);
        for (Slot slot : inputs) {
            if (problem.has(slot)) {
                buffers.get(slot).upload(problem.tensor(slot));
            }
        }
    }

    @Override
    public void remap(Problem problem, int[] entries) {
        Tensor table = problem.tensor(Slot.PAGE_TABLE);
        long address = buffers.get(Slot.PAGE_TABLE).address();
        for (int entry : entries) {
            long row = entry / table.size(3);
            long column = entry % table.size(3);
            new Buffer(resources, address + (long) entry * Integer.BYTES, 1)
                    .upload(table.slice(0, row, row + 1).slice(3, column, column + 1));
        }
    }

    @Override
    public void summarizeMask() {
        passes.summarizeMask(resources.stream());
    }

    @Override
    public void forward() {
        passes.forward(resources.stream());
    }

    @Override
    public void backward(Set<Gradient> wanted) {
        passes.backward(wanted, resources.stream());
    }

    @Override
    public void synchronize() {
        resources.synchronize();
    }

    @Override
    public void download(Slot output, Tensor target) {
        buffers.get(output).download(current.like(output), target);
    }

    @Override
    public void append(Tensor k, Tensor v, long[] rows) {
        pages.orElseThrow().append(k, v, rows);
    }

    @Override
    public void copyPage(int from, int to, int rows) {
        pages.orElseThrow().copy(from, to, rows);
    }

    @Override
    public Counters counters() {
        return resources.counters();
    }

    @Override
    public Optional<Occupancy> occupancy() {
        return Optional.of(passes.occupancy());
    }

    @Override
    public void close() {
        resources.close();
    }

    private void point(Problem problem) {
        Map<Slot, Tensor> inputs = new EnumMap<>(Slot.class);
        Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
        buffers.forEach(
                (slot, buffer) -> (problem.has(slot) ? inputs : outputs).put(slot, buffer.view(problem.like(slot))));
        current = new Problem(
                inputs, problem.storage(), problem.sequences(), problem.rule(), problem.settings(), problem.dropout());
        passes.point(current, outputs, alignment);
    }

    private static Buffer.Size size(Slot slot, Tensor like) {
        int granule = switch (slot) {
            case Q, K, V, OUT, DOUT, DQ, DK, DV ->
                Alignment.WIDEST / like.type().bytes();
            case MASK -> like.size(3) > 1 ? Alignment.WIDEST : 1;
            case BIAS -> like.size(3) > 1 ? 2 : 1;
            default -> 1;
        };
        return new Buffer.Size(like, granule);
    }
}
