package dev.attention4j.internal.plan;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Runs a problem from the host in pieces, so that the copies in, the kernels and the copies out of three overlap. */
final class Pipeline {
    /** One each for the copies in, the kernels and the copies out, and one that waits for its turn. */
    private static final int LANES = 4;
    /** Smaller pieces would lose more between their copies than they gain. */
    private static final long SMALLEST_BYTES = 4 << 20;

    /** A piece of ordinary memory also wakes the threads that stage it, twice. */
    private static final long SMALLEST_STAGED_BYTES = 16 << 20;

    private static final long LARGEST_BYTES = 40 << 20;
    /** Only the last piece's kernel and output are left in the open. */
    private static final int ENOUGH_PIECES = 8;

    private Pipeline() {}

    /** Cuts by sequences, and then by key heads, as far as the pieces share no large input and no output. */
    static List<Chunk> pieces(Problem problem, Map<Slot, Tensor> outputs) {
        List<Map.Entry<Slot, Tensor>> tensors = new ArrayList<>(problem.inputs().entrySet());
        tensors.addAll(outputs.entrySet());
        long bytes = 0;
        long[] sharedAlong = new long[2];
        for (var entry : tensors) {
            Tensor tensor = entry.getValue();
            Slot.Axes axes = entry.getKey().axes();
            bytes += Tensors.bytes(tensor);
            boolean packed = problem.storage().packedQueries() && axes != Slot.Axes.SCORES;
            boolean paged = problem.storage().pagedKeys() && axes == Slot.Axes.KEYS;
            sharedAlong[0] += paged || (tensor.stride(0) == 0 && !packed) ? Tensors.bytes(tensor) : 0;
            sharedAlong[1] += tensor.size(1) == 1 ? Tensors.bytes(tensor) : 0;
        }
        long smallest = Tensors.isPinned(problem.tensor(Slot.K)) ? SMALLEST_BYTES : SMALLEST_STAGED_BYTES;
        long wanted = Math.max(Math.min(ENOUGH_PIECES, bytes / smallest), bytes / LARGEST_BYTES);
        if (wanted < 2
                || outputs.containsKey(Slot.DBIAS)
                || outputs.containsKey(Slot.DSINKS)
                || outputs.containsKey(Slot.DTABLES)) {
            return List.of(Chunk.all(problem));
        }
        long batches = sharedAlong[0] * wanted > bytes / 8 ? 1 : Math.min(wanted, problem.batch());
        long heads = sharedAlong[1] * wanted > bytes / 8 ? 1 : Math.min(wanted / batches, problem.keyHeads());
        List<Chunk> pieces = new ArrayList<>();
        for (long n = 0; n < batches * heads; n++) {
            pieces.add(Chunk.all(problem)
                    .withBatches(part(n / heads, batches, problem.batch(), 1))
                    .withHeads(part(n % heads, heads, problem.keyHeads(), problem.group())));
        }
        return pieces;
    }

    static void run(List<Chunk> pieces, Map<Slot, Tensor> outputs, Target target, LanePool pool) {
        Deque<LanePool.Kept> busy = new ArrayDeque<>();
        try {
            Problem next = pieces.getFirst().problem();
            busy.add(pool.take(target, next, Optional.empty()));
            for (int n = 0; n < pieces.size(); n++) {
                Lane lane = busy.getLast().lane();
                Problem placed = lane.place(next);
                if (n + 1 < pieces.size()) {
                    if (busy.size() == LANES) {
                        finishOldest(busy, pool);
                    }
                    next = pieces.get(n + 1).problem();
                    busy.add(pool.take(target, next, Optional.empty()));
                    // Copies that shared the bus would all end together, and leave nothing to overlap.
                    busy.getLast().lane().queue().waitFor(lane.queue());
                }
                Map<Slot, Tensor> parts = new EnumMap<>(outputs);
                parts.replaceAll(pieces.get(n)::view);
                lane.start(Pass.of(placed), placed, parts);
            }
            while (!busy.isEmpty()) {
                finishOldest(busy, pool);
            }
        } finally {
            busy.forEach(failed -> failed.lane().close());
        }
    }

    private static void finishOldest(Deque<LanePool.Kept> busy, LanePool pool) {
        busy.getFirst().lane().finish();
        pool.give(busy.removeFirst());
    }

    private static Range part(long index, long parts, long count, long granule) {
        return new Range(start(index, parts, count) * granule, start(index + 1, parts, count) * granule);
    }

    /** Of two parts the second is a quarter, which arrives in about the time that the first one's output takes to leave. */
    private static long start(long index, long parts, long count) {
        return parts == 2 && index == 1 ? count * 3 / 4 : count * index / parts;
    }
}
