package dev.attention4j.mpi;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.mpi.TokenSlice.Run;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The tokens of one or more tensors in one stretch of memory, run after run, so that a slice is one message and each
 * tensor of a run is contiguous.
 *
 * @param shapes those of the tensors for a single token
 * @param axis the one that counts tokens
 */
record RunBuffer(Tensor flat, List<Tensor> shapes, int axis) {
    interface Allocator {
        Tensor allocate(DataType type, long... shape);
    }

    static RunBuffer allocate(Allocator allocator, DataType type, long tokens, int axis, List<Tensor> shapes) {
        long elements = Math.multiplyExact(tokens, elements(shapes));
        return new RunBuffer(allocator.allocate(type, Math.max(1, elements)), shapes, axis);
    }

    /** Returns a run of one of the tensors. */
    Tensor view(Run run, int which) {
        long from = run.start() * elements(shapes) + run.length() * elements(shapes.subList(0, which));
        long[] shape = shapes.get(which).shape();
        shape[axis] = run.length();
        return flat.slice(0, from, from + run.length() * shapes.get(which).elements())
                .reshape(shape);
    }

    /** Returns all that a run holds. */
    Tensor all(Run run) {
        return flat.slice(0, run.start() * elements(shapes), (run.start() + run.length()) * elements(shapes));
    }

    /** Returns all that a slice holds. */
    Tensor all(TokenSlice slice) {
        return flat.slice(0, 0, slice.length() * elements(shapes));
    }

    void load(TokenSlice slice, int which, Tensor source) {
        slice.runs.forEach(run -> view(run, which).copyFrom(run.of(source, axis)));
    }

    void store(TokenSlice slice, int which, Tensor target) {
        slice.runs.forEach(run -> run.of(target, axis).copyFrom(view(run, which)));
    }

    /** Returns the bytes of a contiguous tensor on the host. */
    static MemorySegment bytes(Tensor tensor) {
        return tensor.elements() == 0
                ? MemorySegment.NULL
                : tensor.memory()
                        .asSlice(
                                tensor.origin(),
                                tensor.elements() * tensor.type().bytes());
    }

    /** Adds one contiguous f32 tensor on the host to another. */
    static void add(Tensor terms, Tensor sums) {
        MemorySegment from = bytes(terms), to = bytes(sums);
        for (long n = 0, count = sums.elements(); n < count; n++) {
            to.setAtIndex(
                    JAVA_FLOAT_UNALIGNED,
                    n,
                    to.getAtIndex(JAVA_FLOAT_UNALIGNED, n) + from.getAtIndex(JAVA_FLOAT_UNALIGNED, n));
        }
    }

    private static long elements(List<Tensor> shapes) {
        return shapes.stream().mapToLong(Tensor::elements).sum();
    }
}
