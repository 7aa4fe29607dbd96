package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Operand;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Aligned copies of those of a caller's tensors whose rows allow no wide access. Long sequences read each row many
 * times, and so run faster on the copies. Each pass makes its own.
 */
final class Repacking {
    /** A copy pays where a row is read by this many queries, or keys, for each byte of an access. */
    private static final int ROWS_PER_BYTE = 128;

    /** Past this, memory counts for more than time. */
    private static final long MOST_BYTES = 1L << 30;

    private static final Set<Slot> SAVED = Set.of(Slot.OUT, Slot.RESIDUAL);
    private static final Set<Slot> GRADIENTS = Set.of(Slot.DQ, Slot.DK, Slot.DV);

    private final Problem capacity;
    private final Map<Slot, Tensor> originals = new EnumMap<>(Slot.class);
    private final Map<Slot, Tensor> copies = new EnumMap<>(Slot.class);

    /** @param foreign the tensors in the caller's memory */
    Repacking(Job capacity, Map<Slot, Tensor> foreign) {
        this.capacity = capacity.problem();
        foreign.forEach((slot, tensor) -> {
            if (Alignment.ROWS.contains(slot)
                    && tensor.type().isFloat()
                    && Alignment.widestOfRows(tensor) < Alignment.WIDEST) {
                originals.put(slot, tensor);
            }
        });
        int narrowest = originals.values().stream()
                .mapToInt(Alignment::widestOfRows)
                .min()
                .orElse(0);
        long reads = Math.min(this.capacity.longestQuery(), capacity.keysSeen(1));
        if (reads < (long) ROWS_PER_BYTE * narrowest || this.capacity.storage().pagedKeys() || bytes() > MOST_BYTES) {
            originals.clear();
        }
    }

    /** Returns the shape of the memory that the copies need, if there are any. */
    Map<Operand, Tensor> sizes() {
        return originals.isEmpty()
                ? Map.of()
                : Map.of(Operand.REPACKED, Tensor.placeholder(DataType.INT32, bytes() / Integer.BYTES));
    }

    void place(ScratchMemory scratch) {
        long offset = 0;
        for (Slot slot : originals.keySet()) {
            Tensor like = originals.get(slot);
            long pitch = TensorCoreSession.PADDING.pitch(slot, like);
            long[] strides = {like.size(1) * like.size(2) * pitch, like.size(2) * pitch, pitch, 1};
            copies.put(
                    slot,
                    Tensor.onDevice(
                            like.type(), scratch.words(Operand.REPACKED).origin() + offset, like.shape(), strides));
            offset += bytes(slot);
        }
    }

    /** Returns the tensors that are not copied. */
    Map<Slot, Tensor> others(Map<Slot, Tensor> tensors) {
        Map<Slot, Tensor> others = new HashMap<>(tensors);
        others.keySet().removeAll(originals.keySet());
        return others;
    }

    Problem in(Problem problem) {
        Problem changed = problem;
        for (Slot slot : copies.keySet()) {
            changed = problem.has(slot) ? changed.with(slot, copies.get(slot)) : changed;
        }
        return changed;
    }

    Map<Slot, Tensor> in(Map<Slot, Tensor> results) {
        Map<Slot, Tensor> changed = new HashMap<>(results);
        changed.replaceAll(copies::getOrDefault);
        return changed;
    }

    List<Launch> aroundForward(List<Launch> pass) {
        return around(pass, Set.of(Slot.Q, Slot.K, Slot.V)::contains, SAVED::contains);
    }

    List<Launch> aroundBackward(List<Launch> pass) {
        return around(pass, slot -> !GRADIENTS.contains(slot), GRADIENTS::contains);
    }

    private List<Launch> around(List<Launch> pass, Predicate<Slot> reads, Predicate<Slot> writes) {
        List<Launch> all = new ArrayList<>();
        copies.keySet().stream()
                .filter(reads)
                .forEach(slot -> all.add(Launches.repack(originals.get(slot), copies.get(slot), true)));
        all.addAll(pass);
        copies.keySet().stream()
                .filter(writes)
                .forEach(slot -> all.add(Launches.repack(copies.get(slot), originals.get(slot), false)));
        return all;
    }

    private long bytes() {
        return originals.keySet().stream().mapToLong(this::bytes).sum();
    }

    /** By the capacity, so that the memory stays where it is from call to call. */
    private long bytes(Slot slot) {
        Tensor like = capacity.like(slot);
        return TensorCoreSession.PADDING.elements(slot, like) * like.type().bytes();
    }
}
