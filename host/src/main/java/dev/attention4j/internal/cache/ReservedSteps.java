package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.engine.Store;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.plan.Lane;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Room for a number of equal steps, which a captured graph can take with no call from the host. On a card, the host works
 * out beforehand where every step's tokens go and how long the sequences then are; a step starts by fetching its row of
 * that schedule. On the host, a step is an ordinary one. Either way, a step past the last appends nothing.
 */
public final class ReservedSteps implements AutoCloseable {
    private static final long MOST_SCHEDULE_WORDS = 1 << 28;
    private static final Set<Pass> LENGTHS = Set.of(Pass.LENGTHS);
    private static final Set<Pass> FORWARD = Set.of(Pass.FORWARD);

    private final CacheLayers cache;
    private final List<Ledger.Growth> step;
    private final int steps;
    private final int tokens;
    private final Optional<OnCard> onCard;
    /** The steps that have started, as far as the host knows. */
    private long started;

    private boolean closed;

    public ReservedSteps(CacheLayers cache, List<Ledger.Growth> step, int steps) {
        this.cache = cache;
        this.step = step;
        this.steps = steps;
        tokens = (int) CacheLayers.tokens(step);
        cache.shape.requireStep(step.size(), tokens);
        require(steps >= 0 && tokens > 0, () -> "cannot reserve " + steps + " steps of " + tokens + " tokens");
        require(
                (steps + 1L) * rowWords() <= MOST_SCHEDULE_WORDS,
                () -> "the schedule of a reservation must fit 1 GB, but " + steps + " steps of " + tokens
                        + " tokens need " + (steps + 1L) * rowWords() * Integer.BYTES + " bytes; reserve fewer");
        cache.ledger().makeRoom(step, 0, steps);
        try {
            onCard = cache.queue() instanceof CardQueue queue ? Optional.of(new OnCard(queue)) : Optional.empty();
        } catch (RuntimeException e) {
            releaseUnused();
            throw e;
        }
    }

    /** Returns whether these are its sequences, in their order and with their tokens. */
    public boolean isFor(List<Ledger.Growth> batch) {
        return step.equals(batch);
    }

    /** A graph on the host calls this, and {@link #attend}, on each replay. */
    public void append(int layer, Tensor k, Tensor v) {
        requireOpen();
        cache.requireNew(step, k, v);
        if (onCard.isPresent()) {
            onCard.get().append(layer, k, v);
            return;
        }
        started += layer == 0 ? 1 : 0;
        boolean behind = layer == 0
                || step.stream()
                        .allMatch(one -> one.entry().written(layer) + one.tokens()
                                <= one.entry().written(0));
        if (started <= steps && behind) {
            cache.append(layer, step, k, v);
        }
    }

    public void attend(int layer, Tensor q, Map<Slot, Tensor> outputs) {
        requireOpen();
        if (onCard.isPresent()) {
            onCard.get().attend(layer, q, outputs);
        } else {
            cache.attend(layer, step, q, outputs);
        }
    }

    /** Waits, brings the lengths up to date, and returns how many steps found no room. */
    public long synchronize() {
        if (onCard.isPresent()) {
            long now = onCard.get().count();
            long taken = Math.min(now, steps) - Math.min(started, steps);
            for (int layer = 0; layer < cache.layers(); layer++) {
                for (Ledger.Growth growth : step) {
                    growth.entry().wrote(layer, taken * growth.tokens());
                }
            }
            started = now;
        }
        return Math.max(0, started - steps);
    }

    /** Gives back the pages that no step has reached, as far as {@link #synchronize} has found, and those behind a window. */
    @Override
    public void close() {
        closed = true;
        releaseUnused();
        for (int layer = 0; started > 0 && layer < cache.layers(); layer++) {
            cache.ledger().slide(step, layer);
        }
        onCard.ifPresent(OnCard::close);
    }

    public void requireOpen() {
        requireState(!closed, "the reservation is closed");
    }

    private void releaseUnused() {
        step.forEach(
                growth -> cache.ledger().truncate(growth.entry(), growth.entry().length()));
    }

    /** A row of the schedule has the page and row of each token, and then the length of each sequence. */
    private int rowWords() {
        return 2 * tokens + step.size();
    }

    /** The schedule, with a session of its own, whose tables other steps of the cache leave alone. */
    private final class OnCard {
        private final CardQueue queue;
        private final Allocation memory;
        private final Tensor counter;
        private final Tensor row;
        private final Tensor schedule;
        private final Tensor places;
        private final Lane lane;
        private final Problem problem;
        private final Map<Slot, Tensor> results = new EnumMap<>(Slot.class);

        OnCard(CardQueue queue) {
            this.queue = queue;
            int[] words = words();
            memory = queue.allocate((long) words.length * Integer.BYTES);
            Tensor all = memory.tensor(DataType.INT32, words.length);
            queue.copy(List.of(new Transfer(Tensor.of(words), all)));
            row = all.slice(0, 0, rowWords());
            counter = all.slice(0, rowWords(), rowWords() + 1L);
            schedule = all.slice(0, rowWords() + 1L, words.length).reshape(steps + 1L, rowWords());
            places = row.slice(0, 0, 2L * tokens).reshape(tokens, 2);
            var table = new PageTable(step.size(), (int) cache.shape.tableWidth());
            table.list(step);
            Tensor queries = cache.shape.queries();
            Problem longest = cache.functions
                    .read(cache.layer(0), step)
                    .with(Slot.Q, Tensor.placeholder(queries.type(), 1, queries.size(1), tokens, queries.size(3)))
                    .with(Slot.PAGE_TABLE, table.tensor(step.size()))
                    .with(Slot.KV_LENGTHS, row.slice(0, 2L * tokens, rowWords()).reshape(1, 1, 1, step.size()))
                    .withSequences(after(steps));
            lane = cache.planner
                    .route(longest, cache.options, Planner.Residence.CALLER, Optional.of(queue.place()))
                    .target()
                    .open(longest, Optional.of(queue));
            try {
                Store store = lane.session().store();
                Set<Slot> own = StepFunctions.tablesOf(longest);
                own.add(Slot.PAGE_TABLE);
                problem = store.upload(longest, own).with(Slot.Q, store.buffer(Slot.Q, longest.like(Slot.Q)));
                problem.outputs().forEach(slot -> results.put(slot, store.buffer(slot, problem.like(slot))));
                lane.session().prepare(FORWARD, problem, results);
                lane.session().enqueue(LENGTHS, problem, results, queue);
            } catch (RuntimeException e) {
                close();
                throw e;
            }
        }

        void append(int layer, Tensor k, Tensor v) {
            requireOnCardInCapture(List.of(k, v));
            if (layer == 0) {
                queue.nextRow(counter, schedule, row);
                lane.session().enqueue(LENGTHS, problem, results, queue);
            }
            cache.write(layer, k, v, places);
        }

        void attend(int layer, Tensor q, Map<Slot, Tensor> outputs) {
            cache.requireStep(step, q, outputs);
            requireOnCardInCapture(outputs.values());
            requireOnCardInCapture(List.of(q));
            cache.run(lane, CacheLayers.onPagesOf(cache.layer(layer), problem), q, outputs);
        }

        long count() {
            int[] count = new int[1];
            queue.copy(List.of(new Transfer(counter, Tensor.of(count))));
            queue.synchronize();
            return count[0];
        }

        void close() {
            lane.close();
            memory.close();
        }

        /** Returns the row before the first step, the counter, and the schedule, whose last row appends nothing. */
        private int[] words() {
            int[] words = new int[(steps + 2) * rowWords() + 1];
            for (int n = -1; n <= steps; n++) {
                int start = n < 0 ? 0 : (n + 1) * rowWords() + 1;
                if (n >= 0 && n < steps) {
                    cache.ledger().locate(step, 0, n, words, start);
                } else {
                    Arrays.fill(words, start, start + 2 * tokens, -1);
                }
                List<Sequence> sequences = after(Math.min(n + 1, steps));
                for (int member = 0; member < step.size(); member++) {
                    words[start + 2 * tokens + member] =
                            (int) sequences.get(member).keyLength();
                }
            }
            return words;
        }

        private List<Sequence> after(long taken) {
            return cache.sequences(step, growth -> growth.entry().written(0) + taken * growth.tokens());
        }

        private void requireOnCardInCapture(Collection<Tensor> tensors) {
            requireState(
                    tensors.stream().allMatch(Tensors::isOnCard) || !queue.isCapturing(),
                    "in a capture a step's tensors must lie on the card, since a replay cannot wait for the host");
        }
    }
}
