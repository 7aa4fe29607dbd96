package dev.attention4j.internal.tornado;

import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Counts the device memory of open sessions, and keeps a few small ones between calls, since every new one compiles its
 * kernels again. Safe between threads.
 */
final class SessionPool {
    private static final int MOST_IDLE = 4;
    private static final long MOST_IDLE_BYTES = 512L << 20;
    /** A session sends whole buffers, so one that is much larger than a problem is no bargain. */
    private static final int MOST_EXCESS = 4;

    private static final long SMALL_BYTES = 1 << 20;

    /** A session, with its capacity as placeholders, so that it holds on to none of a caller's tensors. */
    private record Kept(TornadoSession session, Problem capacity, TornadoCard card, Tiling tiling, long bytes) {
        boolean serves(Problem problem, TornadoCard wantedCard, Tiling wantedTiling) {
            return card.equals(wantedCard)
                    && tiling.equals(wantedTiling)
                    && capacity.settings().equals(problem.settings())
                    && capacity.dropout().probability() == problem.dropout().probability()
                    && Capacity.excess(problem, capacity).isEmpty()
                    && SummaryLayout.ints(problem) <= SummaryLayout.ints(capacity)
                    && bytes
                            <= SMALL_BYTES
                                    + MOST_EXCESS
                                            * TornadoSession.footprint(problem, card, tiling)
                                                    .bytes();
        }
    }

    private final Deque<Kept> idle = new ArrayDeque<>();
    private final Map<TornadoCard, Long> taken = new HashMap<>();

    /** Returns the bytes of a device that sessions hold and cannot give up. */
    synchronized long busyBytes(TornadoCard card) {
        return taken.getOrDefault(card, 0L)
                - idle.stream()
                        .filter(kept -> kept.card.equals(card))
                        .mapToLong(Kept::bytes)
                        .sum();
    }

    /** Opens a session, and closes the idle ones if it needs their memory. */
    TornadoSession allocate(Problem capacity, TornadoCard card, Tiling tiling) {
        long bytes = TornadoSession.footprint(capacity, card, tiling).bytes();
        if (take(card, bytes) > card.memoryBytes() / 2) {
            shrink(0);
        }
        return TornadoSession.allocate(capacity, card, tiling, () -> take(card, -bytes));
    }

    /** Runs a problem in an idle session that serves it, or in a new one, which it then keeps. */
    void run(Problem problem, TornadoCard card, Tiling tiling, Map<Slot, Tensor> outputs) {
        Kept kept = borrow(problem, card, tiling).orElseGet(() -> {
            Problem capacity = placeholders(problem);
            long bytes = TornadoSession.footprint(capacity, card, tiling).bytes();
            return new Kept(allocate(capacity, card, tiling), capacity, card, tiling, bytes);
        });
        try {
            kept.session.run(problem, outputs);
        } catch (RuntimeException e) {
            kept.session.close();
            throw e;
        }
        synchronized (this) {
            idle.addFirst(kept);
        }
        shrink(MOST_IDLE);
    }

    private synchronized Optional<Kept> borrow(Problem problem, TornadoCard card, Tiling tiling) {
        Optional<Kept> found =
                idle.stream().filter(kept -> kept.serves(problem, card, tiling)).findFirst();
        found.ifPresent(idle::remove);
        return found;
    }

    private synchronized long take(TornadoCard card, long bytes) {
        return taken.merge(card, bytes, Long::sum);
    }

    private synchronized void shrink(int count) {
        while (idle.size() > count || idle.stream().mapToLong(Kept::bytes).sum() > MOST_IDLE_BYTES) {
            idle.removeLast().session.close();
        }
    }

    private static Problem placeholders(Problem problem) {
        Problem capacity = problem;
        for (Slot slot : problem.inputs().keySet()) {
            capacity = capacity.with(slot, problem.like(slot));
        }
        return capacity;
    }
}
