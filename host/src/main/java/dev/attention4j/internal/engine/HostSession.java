package dev.attention4j.internal.engine;

import dev.attention4j.Counters;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.Arena;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A session whose "device" is the host, and holds row-major copies that any thread can read. */
public final class HostSession implements Session {
    private final HostPasses passes;
    private final Arena arena = Arena.ofShared();
    private final Map<Slot, Tensor> buffers = new EnumMap<>(Slot.class);
    private final Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
    private final Set<Slot> saved;

    /** The last problem uploaded, with the caller's tensors. */
    private Problem given;
    /** The same on this session's buffers, with its mask as a summary. */
    private Problem current;

    private Optional<MaskRule> summary = Optional.empty();
    private long uploaded;
    private long downloaded;

    public HostSession(HostPasses passes, Problem capacity, Set<Slot> saved) {
        this.saved = saved;
        this.passes = passes;
        this.given = capacity;
        this.current = capacity;
        try {
            capacity.inputs().keySet().stream()
                    .filter(slot -> slot != Slot.MASK)
                    .forEach(slot -> buffers.put(slot, allocate(capacity.like(slot))));
            capacity.outputs().forEach(slot -> buffers.put(slot, allocate(capacity.like(slot))));
            saved.forEach(slot -> buffers.put(slot, allocate(capacity.like(slot))));
        } catch (RuntimeException e) {
            arena.close();
            throw e;
        }
    }

    @Override
    public void upload(Problem problem, Set<Slot> inputs) {
        given = problem;
        Map<Slot, Tensor> copies = new EnumMap<>(Slot.class);
        problem.inputs().forEach((slot, tensor) -> {
            if (slot != Slot.MASK) {
                copies.put(slot, corner(buffers.get(slot), tensor));
                if (inputs.contains(slot)) {
                    copies.get(slot).copyFrom(tensor);
                    uploaded += bytes(tensor);
                }
            }
        });
        problem.outputs().forEach(slot -> outputs.put(slot, corner(buffers.get(slot), problem.like(slot))));
        saved.forEach(slot -> outputs.put(slot, corner(buffers.get(slot), problem.like(slot))));
        if (inputs.contains(Slot.MASK) && !problem.has(Slot.MASK)) {
            summary = problem.summarized().rule();
        }
        current = new Problem(
                copies, problem.storage(), problem.sequences(), summary, problem.settings(), problem.dropout());
    }

    @Override
    public void summarizeMask() {
        summary = given.summarized().rule();
        current = current.withRule(summary);
    }

    @Override
    public void forward() {
        passes.forward(current, outputs);
    }

    @Override
    public void backward(Set<Gradient> wanted) {
        passes.backward(current, wanted, outputs);
    }

    @Override
    public void synchronize() {}

    @Override
    public void download(Slot output, Tensor target) {
        target.copyFrom(outputs.get(output));
        downloaded += bytes(outputs.get(output));
    }

    @Override
    public void append(Tensor k, Tensor v, long[] rows) {
        Map.of(Slot.K, k, Slot.V, v).forEach((slot, tokens) -> {
            Tensor pages = buffers.get(slot);
            for (int token = 0; token < rows.length; token++) {
                pages.select(0, rows[token] / pages.size(2))
                        .select(1, rows[token] % pages.size(2))
                        .copyFrom(tokens.select(0, 0).select(1, token));
            }
            uploaded += bytes(tokens);
        });
    }

    @Override
    public void remap(Problem problem, int[] entries) {
        upload(problem, Set.of());
        Tensor table = problem.tensor(Slot.PAGE_TABLE);
        for (int entry : entries) {
            long batch = entry / table.size(3);
            long page = entry % table.size(3);
            current.tensor(Slot.PAGE_TABLE)
                    .select(3, page)
                    .select(0, batch)
                    .copyFrom(table.select(3, page).select(0, batch));
        }
        uploaded += (long) entries.length * Integer.BYTES;
    }

    @Override
    public void copyPage(int from, int to, int rows) {
        for (Slot slot : Set.of(Slot.K, Slot.V)) {
            Tensor pages = buffers.get(slot).slice(2, 0, rows);
            pages.select(0, to).copyFrom(pages.select(0, from));
        }
    }

    @Override
    public Counters counters() {
        return new Counters(0, buffers.size() + 1L, uploaded, downloaded);
    }

    @Override
    public void close() {
        arena.close();
    }

    private Tensor allocate(Tensor like) {
        return Tensor.allocate(arena, like.type(), like.shape());
    }

    /** Returns the part of a buffer that has the shape of {@code like}. */
    private static Tensor corner(Tensor buffer, Tensor like) {
        Tensor corner = buffer;
        for (int axis = 0; axis < like.rank(); axis++) {
            corner = corner.size(axis) == like.size(axis) ? corner : corner.slice(axis, 0, like.size(axis));
        }
        return corner;
    }

    private static long bytes(Tensor tensor) {
        return tensor.elements() * tensor.type().bytes();
    }
}
