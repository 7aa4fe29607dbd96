package dev.attention4j.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Workers;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Moves elements between host tensors of one shape, whatever their strides and types. */
public final class Copier {
    /** A run of elements along the innermost axes, as byte offsets and byte steps. */
    private record Run(long from, long fromStep, long to, long toStep, long count) {}

    private interface RunAction {
        void apply(Run run);
    }

    /** The elements that repay waking a thread. */
    private static final long PIECE_ELEMENTS = 1 << 18;

    /** The time from the copies into a small call to those out of it. Sleeping meanwhile cost 15% beside an H100. */
    private static final long SPIN_NANOS = 400_000;

    private Copier() {}

    /** Does copies whose tensors are apart, large ones on all cores. An interrupt stops only those. */
    public static void copyAll(List<Transfer> transfers) {
        List<Runnable> pieces = new ArrayList<>();
        long elements = 0;
        boolean confined = false;
        for (Transfer transfer : transfers) {
            split(transfer, pieces);
            elements += transfer.target().elements();
            confined |= Segments.isConfined(transfer.source()) || Segments.isConfined(transfer.target());
        }
        int threads = confined ? 1 : Math.clamp(elements / PIECE_ELEMENTS, 1, Workers.cores());
        if (threads == 1) {
            pieces.forEach(Runnable::run);
        } else {
            Workers.run(
                    threads,
                    pieces.size(),
                    SPIN_NANOS,
                    () -> n -> pieces.get((int) n).run());
        }
    }

    /** Copies the {@code count} elements from a byte offset on, along the last axis of each tensor. */
    public static void copyRow(Tensor source, long from, Tensor target, long to, long count) {
        long fromStep = source.stride(source.rank() - 1) * source.type().bytes();
        long toStep = target.stride(target.rank() - 1) * target.type().bytes();
        copyRun(source, from, fromStep, target, to, toStep, count);
    }

    /** Copies as if through a buffer, so the two may overlap. */
    public static void copy(Tensor source, Tensor target) {
        copyApart(new Transfer(Segments.overlap(source, target) ? source.copyAs(source.type()) : source, target));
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

    /** Does one copy whose tensors are apart, on this thread. */
    public static void copyApart(Transfer transfer) {
        Tensor source = transfer.source();
        Tensor target = transfer.target();
        if (transfer.isPlain()) {
            copyBytes(transfer, 0, Tensors.bytes(target));
            return;
        }
        forEachRun(
                source, target, run -> copyRun(source, run.from, run.fromStep, target, run.to, run.toStep, run.count));
    }

    private static void split(Transfer transfer, List<Runnable> pieces) {
        if (!transfer.isPlain()) {
            transfer.split(PIECE_ELEMENTS, piece -> pieces.add(() -> copyApart(piece)));
            return;
        }
        long bytes = Tensors.bytes(transfer.target());
        long step = PIECE_ELEMENTS * transfer.target().type().bytes();
        for (long next = 0; next < bytes; next += step) {
            long start = next;
            pieces.add(() -> copyBytes(transfer, start, Math.min(step, bytes - start)));
        }
    }

    private static void copyBytes(Transfer transfer, long start, long count) {
        Tensor source = transfer.source();
        Tensor target = transfer.target();
        MemorySegment.copy(source.memory(), source.origin() + start, target.memory(), target.origin() + start, count);
    }

    private static void copyRun(
            Tensor source, long from, long fromStep, Tensor target, long to, long toStep, long count) {
        DataType fromType = source.type();
        DataType toType = target.type();
        MemorySegment in = source.memory();
        MemorySegment out = target.memory();
        if (fromType == toType && fromStep == fromType.bytes() && toStep == toType.bytes()) {
            MemorySegment.copy(in, from, out, to, count * toType.bytes());
        } else if (isInteger(fromType) && isInteger(toType)) {
            for (long n = 0; n < count; n++) {
                putInteger(toType, out, to + n * toStep, Elements.getInteger(fromType, in, from + n * fromStep));
            }
        } else {
            for (long n = 0; n < count; n++) {
                Elements.put(toType, out, to + n * toStep, Elements.get(fromType, in, from + n * fromStep));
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
