package dev.attention4j.internal.tensorcore;

import dev.attention4j.AttentionException;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Binding;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;

/** The passes over a caller's own tensors. Of those it copies only the small ones that may lie on the host. */
final class TensorCoreBinding implements Binding {
    private static final Set<Slot> MAY_BE_ON_HOST = EnumSet.of(Slot.PAGE_TABLE, Slot.ALIBI_SLOPES, Slot.SINKS);

    private final Resources resources;
    private final Passes passes;
    private final Map<Slot, Buffer> buffers = new EnumMap<>(Slot.class);

    /** What the buffers hold. */
    private final Map<Slot, Tensor> copies = new EnumMap<>(Slot.class);

    private final Map<Slot, Passes.Ready> margins = new EnumMap<>(Slot.class);

    /** It only narrows, so that tensors which come and go do not make kernels come and go. */
    private Alignment alignment;

    TensorCoreBinding(Resources resources, Passes passes, Problem capacity) {
        this.resources = resources;
        this.passes = passes;
        this.alignment = Alignment.ofBuffers(capacity);
        MAY_BE_ON_HOST.stream()
                .filter(capacity::has)
                .forEach(slot -> buffers.put(slot, new Buffer.Size(capacity.like(slot), 1).allocate(resources)));
        resources.synchronize();
    }

    @Override
    public void point(Problem problem, Map<Slot, Tensor> outputs) {
        Problem onDevice = problem;
        Map<Slot, Tensor> changed = new EnumMap<>(Slot.class);
        for (Slot slot : buffers.keySet()) {
            Tensor tensor = problem.tensor(slot);
            if (tensor.location() == Tensor.Location.HOST) {
                onDevice = onDevice.with(slot, buffers.get(slot).view(tensor));
                Tensor copy = Tensor.wrap(tensor.type(), heap(tensor), tensor.shape());
                copy.copyFrom(tensor);
                if (!copies.containsKey(slot) || copies.get(slot).memory().mismatch(copy.memory()) >= 0) {
                    changed.put(slot, copy);
                }
            }
        }
        alignment = alignment.narrowedTo(onDevice.inputs()).narrowedTo(outputs);
        passes.point(onDevice, outputs, alignment);
        outputs.forEach((slot, tensor) -> margins.put(slot, passes.load(Launches.margins(problem, slot, tensor))));
        if (!changed.isEmpty() || !passes.tables().match(problem)) {
            upload(problem, changed);
        }
    }

    @Override
    public void summarizeMask(long stream) {
        passes.summarizeMask(stream);
    }

    @Override
    public void forward(long stream) {
        margins.get(Slot.OUT).enqueue(stream);
        margins.get(Slot.LSE).enqueue(stream);
        passes.forward(stream);
    }

    @Override
    public void backward(Set<Gradient> wanted, long stream) {
        wanted.forEach(gradient -> margins.get(Slot.of(gradient)).enqueue(stream));
        passes.backward(wanted, stream);
    }

    /** Waits for the caller's streams, whose kernels may still use the scratch memory. */
    @Override
    public void close() {
        try (resources) {
            resources.context().synchronize();
        } catch (AttentionException e) {
            System.getLogger("dev.attention4j").log(System.Logger.Level.DEBUG, "while closing", e);
        }
    }

    /** Kernels on any of the caller's streams may be reading the old contents, and the next ones need the new. */
    private void upload(Problem problem, Map<Slot, Tensor> changed) {
        resources.context().synchronize();
        copies.keySet().removeAll(changed.keySet());
        changed.forEach((slot, tensor) -> buffers.get(slot).upload(tensor));
        passes.tables().update(problem);
        resources.synchronize();
        copies.putAll(changed);
    }

    private static MemorySegment heap(Tensor like) {
        int words = Math.toIntExact(Math.ceilDiv(like.elements() * like.type().bytes(), Integer.BYTES));
        return MemorySegment.ofArray(new int[words]);
    }
}
