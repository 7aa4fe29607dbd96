package dev.attention4j.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;

/** Moves elements between host tensors of one shape, whatever their strides and types, on the calling thread. */
public final class Copier {
    /** A run of elements along the innermost axes, as byte offsets and byte steps. */
    private record Run(long from, long fromStep, long to, long toStep, long count) {}

    private interface RunAction {
        void apply(Run run);
    }

    private Copier() {}

    /** Copies as if through a buffer, so the two may overlap. */
    public static void copy(Tensor source, Tensor target) {
        Tensor from = Segments.overlap(source, target) ? source.copyAs(source.type()) : source;
        forEachRun(from, target, run -> copyRun(from, target, run));
    }

    /** Adds {@code source} to {@code target} in float32. */
    public static void add(Tensor source, Tensor target) {
        forEachRun(source, target, run -> {
            for (long n = 0; n < run.count; n++) {
                long at = run.to + n * run.toStep;
                float term = Elements.get(source.type(), source.memory(), run.from + n * run.fromStep);
                Elements.put(
                        target.type(), target.memory(), at, Elements.get(target.type(), target.memory(), at) + term);
            }
        });
    }

    public static void fill(Tensor target, float value) {
        target.copyFrom(Tensor.of(new float[] {value}).reshape());
    }

    private static void copyRun(Tensor source, Tensor target, Run run) {
        DataType from = source.type();
        DataType to = target.type();
        MemorySegment in = source.memory();
        MemorySegment out = target.memory();
        if (from == to && run.fromStep == from.bytes() && run.toStep == to.bytes()) {
            MemorySegment.copy(in, run.from, out, run.to, run.count * to.bytes());
        } else if (isInteger(from) && isInteger(to)) {
            for (long n = 0; n < run.count; n++) {
                putInteger(
                        to, out, run.to + n * run.toStep, Elements.getInteger(from, in, run.from + n * run.fromStep));
            }
        } else {
            for (long n = 0; n < run.count; n++) {
                Elements.put(to, out, run.to + n * run.toStep, Elements.get(from, in, run.from + n * run.fromStep));
            }
        }
    }

    private static void putInteger(DataType type, MemorySegment memory, long at, long value) {
        if (type == DataType.INT32) {
            memory.set(JAVA_INT_UNALIGNED, at, Math.toIntExact(value));
        } else {
            memory.set(JAVA_LONG_UNALIGNED, at, value);
        }
    }

    private static boolean isInteger(DataType type) {
        return type == DataType.INT32 || type == DataType.INT64;
    }

    /** Joins as many inner axes as step evenly in both tensors into one run, and walks the others. */
    private static void forEachRun(Tensor source, Tensor target, RunAction action) {
        if (target.elements() == 0) {
            return;
        }
        long count = 1;
        long fromStride = 1;
        long toStride = 1;
        int outer = target.rank();
        for (; outer > 0; outer--) {
            int axis = outer - 1;
            if (count == 1) {
                fromStride = source.stride(axis);
                toStride = target.stride(axis);
            } else if (target.size(axis) > 1
                    && (source.stride(axis) != count * fromStride || target.stride(axis) != count * toStride)) {
                break;
            }
            count *= target.size(axis);
        }
        int fromBytes = source.type().bytes();
        int toBytes = target.type().bytes();
        for (long n = 0, runs = target.elements() / count; n < runs; n++) {
            long from = source.origin();
            long to = target.origin();
            long rest = n;
            for (int axis = outer - 1; axis >= 0; axis--) {
                long index = rest % target.size(axis);
                rest /= target.size(axis);
                from += index * source.stride(axis) * fromBytes;
                to += index * target.stride(axis) * toBytes;
            }
            action.apply(new Run(from, fromStride * fromBytes, to, toStride * toBytes, count));
        }
    }
}
