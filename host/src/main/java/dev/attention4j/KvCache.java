package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.cache.CacheLayers;
import dev.attention4j.internal.cache.Ledger;
import dev.attention4j.internal.cache.ReservedSteps;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Reclaimer;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Slot;
import java.lang.ref.Cleaner;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Keys and values that stay on the device, for decoding. A step appends its new tokens and then attends with their
 * queries. After the first steps nothing compiles or allocates.
 *
 * <p>Tensors are {@code [tokens, heads, size]}, with the tokens of a batch's sequences end to end, and may lie anywhere.
 * Sequences have their own lengths, so prefill and decode can share a step. {@code attend} waits only for results on the
 * host. Any thread may call, one at a time. A call that is rejected changes nothing.
 */
public final class KvCache implements AutoCloseable {
    /** One text in the cache, in all its layers. Closing it releases its pages. */
    public final class Sequence implements AutoCloseable {
        private final Ledger.Entry entry;
        private Optional<Reservation> reservation = Optional.empty();
        private boolean released;

        private Sequence(Ledger.Entry entry) {
            this.entry = entry;
        }

        /** Returns its number of tokens, freed ones too; under a {@link Reservation}, as far as that has synchronized. */
        public long length() {
            synchronized (turn) {
                return entryOf(this).freed() + entry.length();
            }
        }

        /** Returns this sequence's share of a step. */
        public Span span(int tokens) {
            return new Span(this, tokens);
        }

        /** Returns a new sequence with the same tokens. The two share their pages until one writes into a shared one. */
        public Sequence fork() {
            synchronized (turn) {
                return new Sequence(layers.ledger().fork(settled(this)));
            }
        }

        /** Keeps only the first {@code length} tokens. The next token must not see {@linkplain KvCacheBuilder#freeBehindWindow freed} ones. */
        public void truncate(long length) {
            synchronized (turn) {
                long now = length();
                requireUnreserved(this);
                requireNoDraft(this);
                require(
                        length >= 0 && length <= now,
                        () -> "the length must be from 0 to " + now + ", but is " + length);
                layers.ledger().keep(entry, length);
            }
        }

        /**
         * Says that its next tokens are nodes of a {@linkplain KvCacheBuilder#draftTrees draft tree}, and returns their span, to
         * append and attend with. A node sees the tokens before the tree, its ancestors and itself, and its position is that of
         * its parent plus one. Further calls add to the tree, until {@link #accept}.
         *
         * @param parents for each new node an earlier one, numbered from the tree's first; or −1 for the token before the tree
         */
        public Span draft(int... parents) {
            synchronized (turn) {
                layers.ledger().draft(even(this), parents, layers.shape().draftNodes());
                return span(parents.length);
            }
        }

        /** Keeps a node of the draft tree and its ancestors as ordinary tokens, and drops the rest; −1 drops them all. */
        public void accept(int node) {
            synchronized (turn) {
                requireState(!turn.isCapturing(), "a draft cannot be accepted in a capture");
                turn.submit(() -> layers.ledger().accept(entryOf(this), node));
            }
        }

        @Override
        public void close() {
            synchronized (turn) {
                requireUnreserved(this);
                layers.ledger().keep(entry, 0);
                released = true;
            }
        }

        private KvCache cache() {
            return KvCache.this;
        }
    }

    /** The next {@code tokens} rows of a step's tensors, which belong to one sequence. */
    public record Span(Sequence sequence, int tokens) {
        public Span {
            Objects.requireNonNull(sequence, "sequence");
            require(tokens >= 0, () -> "a span cannot have " + tokens + " tokens");
        }
    }

    /** The keys and values of one of a model's layers. Each layer takes every step, and they share the pages' numbers. */
    public final class Layer {
        private final int index;

        private Layer(int index) {
            this.index = index;
        }

        /** See {@link KvCache#append(List, Tensor, Tensor)}. */
        public void append(List<Span> batch, Tensor k, Tensor v) {
            require(!layers.shape().latent(), () -> "a latent cache takes only keys, whose start is the values");
            write(batch, k, v);
        }

        /** The same for a {@linkplain KvCacheBuilder#latent latent} cache. */
        public void append(List<Span> batch, Tensor k) {
            write(batch, k, layers.shape().latentValues(k));
        }

        private void write(List<Span> batch, Tensor k, Tensor v) {
            synchronized (turn) {
                List<Ledger.Growth> growths = distinct(batch);
                Optional<ReservedSteps> reserved = reservationOf(batch, growths);
                submit(reserved, cardQueueOf(Slot.K, k, Slot.V, v), () -> {
                    if (reserved.isPresent()) {
                        reserved.get().append(index, k, v);
                    } else {
                        layers.append(index, growths, k, v);
                    }
                });
            }
        }

        /** Attends into the caller's tensor. Each span's queries stand at the last positions of its sequence. */
        public void attend(List<Span> batch, Tensor q, Tensor out) {
            attend(batch, q, Outputs.of(out));
        }

        /** The same with {@code lse}. */
        public void attend(List<Span> batch, Tensor q, Result into) {
            attend(batch, q, Outputs.of(into));
        }

        private Result attend(List<Span> batch, Tensor q) {
            synchronized (turn) {
                List<Ledger.Growth> members = entriesOf(batch);

                if (reservationOf(batch, members).isEmpty() && !Tensors.isOnCard(q) && !turn.isCapturing()) {
                    turn.requireOpen();
                    return layers.attend(index, members, q);
                }
                layers.requireQueries(members, q);
                Result result = layers.newResult(q, like -> Dispatch.allocateBeside(planner, q, like));
                attend(batch, q, result);
                return result;
            }
        }

        private void attend(List<Span> batch, Tensor q, Map<Slot, Tensor> outputs) {
            synchronized (turn) {
                List<Ledger.Growth> members = entriesOf(batch);
                Optional<ReservedSteps> reserved = reservationOf(batch, members);
                Optional<WorkQueue> others = cardQueueOf(Slot.Q, q, Slot.OUT, outputs.get(Slot.OUT));
                Optional<WorkQueue> ofLse = cardQueueOf(Slot.Q, q, Slot.LSE, outputs.getOrDefault(Slot.LSE, q));
                submit(reserved, others.isPresent() ? others : ofLse, () -> {
                    if (reserved.isPresent()) {
                        reserved.get().attend(index, q, outputs);
                    } else {
                        layers.attend(index, members, q, outputs);
                    }
                });
            }
        }
    }

    /**
     * Room for the next steps of some sequences, which can then be {@linkplain DeviceStream#capture captured}: their
     * lengths change on the device, with no call from the host. A step starts with the {@code append} of layer 0. Until
     * this is closed, the sequences take only that one kind of step.
     */
    public final class Reservation implements AutoCloseable {
        private final List<Span> step;
        private final ReservedSteps steps;

        private Reservation(List<Span> step, ReservedSteps steps) {
            this.step = step;
            this.steps = steps;
        }

        /**
         * Waits for the device, and brings the lengths of the sequences up to date.
         *
         * @throws CacheFullException if there were more steps than reserved; those appended nothing
         */
        public void synchronize() {
            synchronized (turn) {
                requireOpen();
                steps.requireOpen();
                long dropped = steps.synchronize();
                if (dropped > 0) {
                    throw new CacheFullException(dropped + " steps ran past the reservation, and appended nothing");
                }
            }
        }

        /** Brings the lengths up to date too, and frees the pages that no step reached. Its graphs can run no more. */
        @Override
        public void close() {
            synchronized (turn) {
                if (!closed && reservations.contains(steps)) {
                    steps.synchronize();
                    steps.close();
                    reservations.remove(steps);
                }
                step.stream()
                        .map(Span::sequence)
                        .forEach(sequence -> sequence.reservation = sequence.reservation.filter(it -> !equals(it)));
            }
        }
    }

    private final Planner planner;
    private final CacheLayers layers;
    private final List<Layer> byIndex;
    private final Optional<WorkQueue> stream;
    /** Its monitor orders all calls, also against a capture. */
    private final WorkQueue turn;

    private final List<ReservedSteps> reservations = new ArrayList<>();
    private final Cleaner.Cleanable closing;
    private boolean closed;

    KvCache(Planner planner, CacheLayers layers, Optional<WorkQueue> stream) {
        this.planner = planner;
        this.layers = layers;
        this.stream = stream;
        turn = stream.orElse(layers.queue());
        byIndex = IntStream.range(0, layers.layers()).mapToObj(Layer::new).toList();
        closing = Reclaimer.whenDropped(this, closer(turn, layers, reservations));
    }

    /** Starts to describe a cache whose keys and values are stored in this type. */
    public static KvCacheBuilder builder(DataType type, int heads, int keyHeads, int headSize) {
        return new KvCacheBuilder(type, heads, keyHeads, headSize);
    }

    /** Returns an empty sequence, which takes no page until it has a token. */
    public Sequence newSequence() {
        synchronized (turn) {
            requireOpen();
            return new Sequence(layers.newEntry());
        }
    }

    /** Returns one of the {@linkplain KvCacheBuilder#layers layers}. The methods below serve a cache that has only one. */
    public Layer layer(int index) {
        return byIndex.get(index);
    }

    /** Appends all the tokens of {@code k} and {@code v} to one sequence. */
    public void append(Sequence sequence, Tensor k, Tensor v) {
        append(whole(sequence, k), k, v);
    }

    /**
     * Appends tokens to distinct sequences. They may have any float type, and are rounded or quantised to the cache's.
     *
     * @throws CacheFullException if they do not all fit
     */
    public void append(List<Span> batch, Tensor k, Tensor v) {
        onlyLayer().append(batch, k, v);
    }

    /** Appends all the tokens of {@code k} to one sequence of a {@linkplain KvCacheBuilder#latent latent} cache. */
    public void append(Sequence sequence, Tensor k) {
        append(whole(sequence, k), k);
    }

    /** Appends tokens to distinct sequences of a latent cache. */
    public void append(List<Span> batch, Tensor k) {
        onlyLayer().append(batch, k);
    }

    /** Attends with all the queries of {@code q} in one sequence. */
    public Result attend(Sequence sequence, Tensor q) {
        return attend(whole(sequence, q), q);
    }

    /** Attends, into new tensors where q lies. Each span's queries stand at the last positions of its sequence. */
    public Result attend(List<Span> batch, Tensor q) {
        return onlyLayer().attend(batch, q);
    }

    /** Attends, into the caller's tensors. */
    public void attend(List<Span> batch, Tensor q, Result into) {
        onlyLayer().attend(batch, q, into);
    }

    /**
     * Takes the pages for so many steps, each of which appends these spans.
     *
     * @throws CacheFullException if they do not all fit
     */
    public Reservation reserve(List<Span> step, int steps) {
        synchronized (turn) {
            requireState(!turn.isCapturing(), "reserve before the capture");
            List<Ledger.Growth> growths = distinct(step);
            step.forEach(span -> settled(span.sequence));
            var reservation = new Reservation(List.copyOf(step), new ReservedSteps(layers, growths, steps));
            reservations.add(reservation.steps);
            step.forEach(span -> span.sequence.reservation = Optional.of(reservation));
            return reservation;
        }
    }

    /** Returns the pages that each layer has left. */
    public int freePages() {
        synchronized (turn) {
            requireOpen();
            return layers.ledger().freePages();
        }
    }

    /** Returns the plan for the largest step. */
    public Plan plan() {
        return layers.route();
    }

    public Counters counters() {
        synchronized (turn) {
            requireOpen();
            return layers.counters();
        }
    }

    /** Frees the pages. A second call does nothing. */
    @Override
    public void close() {
        synchronized (turn) {
            requireState(closed || !turn.isCapturing(), "a cache cannot be closed in a capture");
            closed = true;
            closing.clean();
        }
    }

    /** Waits for its turn, since a cache can be dropped while its last call still runs. */
    private static Runnable closer(WorkQueue turn, CacheLayers layers, List<ReservedSteps> reservations) {
        return () -> {
            synchronized (turn) {
                reservations.forEach(ReservedSteps::close);
                layers.close();
            }
        };
    }

    /**
     * Runs a step in its turn. A cache that was given no stream has one of its own, which then takes turns with the
     * default stream of the card that the step's tensors lie on.
     */
    private void submit(Optional<ReservedSteps> reserved, Optional<WorkQueue> others, Runnable step) {
        if (stream.isPresent() && turn.isCapturing()) {
            requireState(reserved.isPresent(), "a capture holds only reserved steps; call reserve before it");
            requireState(
                    turn.equals(layers.queue()) || !turn.place().device().isGpu(),
                    "a capture holds only work on the card, but this cache runs as " + plan());
        }
        others.ifPresent(turn::waitFor);
        turn.submit(step);
        others.ifPresent(queue -> queue.waitFor(turn));
    }

    /** Refuses tensors on another card, and returns the default queue of theirs if the cache's own must follow it. */
    private Optional<WorkQueue> cardQueueOf(Slot slot, Tensor tensor, Slot otherSlot, Tensor other) {
        if (!Tensors.isOnCard(tensor) && !Tensors.isOnCard(other)) {
            return Optional.empty();
        }
        Optional<WorkQueue> known =
                Optional.of(turn).filter(queue -> queue.place().device().isGpu());
        Optional<Place> card = planner.cardOf(known, Map.of(slot, tensor, otherSlot, other), Map.of());
        return card.filter(_ -> stream.isEmpty() && known.isPresent()).map(Place::defaultQueue);
    }

    private Optional<ReservedSteps> reservationOf(List<Span> batch, List<Ledger.Growth> growths) {
        for (int n = 0; n < batch.size(); n++) {
            Optional<Reservation> reservation = batch.get(n).sequence.reservation;
            if (reservation.isPresent()) {
                requireState(
                        reservation.get().steps.isFor(growths),
                        "a sequence under a reservation takes only the step that was reserved; close that first");
                return Optional.of(reservation.get().steps);
            }
        }
        return Optional.empty();
    }

    private Layer onlyLayer() {
        requireState(byIndex.size() == 1, "this cache has several layers; name one with layer(index)");
        return byIndex.getFirst();
    }

    private List<Ledger.Growth> distinct(List<Span> batch) {
        List<Ledger.Growth> growths = entriesOf(batch);
        require(
                batch.size() < 2
                        || batch.stream().map(Span::sequence).distinct().count() == batch.size(),
                () -> "a sequence may appear only once in an append");
        return growths;
    }

    private List<Ledger.Growth> entriesOf(List<Span> batch) {
        requireOpen();
        List<Ledger.Growth> growths = new ArrayList<>(batch.size());
        for (int n = 0; n < batch.size(); n++) {
            Span span = batch.get(n);
            growths.add(new Ledger.Growth(entryOf(span.sequence), span.tokens));
        }
        return growths;
    }

    private Ledger.Entry settled(Sequence sequence) {
        requireNoDraft(sequence);
        return even(sequence);
    }

    private void requireNoDraft(Sequence sequence) {
        requireState(!entryOf(sequence).hasDraft(), "the sequence has a draft tree; accept a node first, or -1");
    }

    private Ledger.Entry even(Sequence sequence) {
        requireUnreserved(sequence);
        requireState(
                entryOf(sequence).isEven(),
                "the sequence is in the middle of a step, which some layers have not taken");
        return sequence.entry;
    }

    private Ledger.Entry entryOf(Sequence sequence) {
        requireOpen();
        require(equals(sequence.cache()), () -> "the sequence belongs to another cache");
        requireState(!sequence.released, "the sequence is closed");
        return sequence.entry;
    }

    private void requireUnreserved(Sequence sequence) {
        requireState(closed || sequence.reservation.isEmpty(), "the sequence is under a reservation; close that first");
    }

    private void requireOpen() {
        requireState(!closed, "this cache is closed");
    }

    private static List<Span> whole(Sequence sequence, Tensor tokens) {
        require(tokens.rank() == 3, () -> "a cache's tensors must be [tokens, heads, size], but one is " + tokens);
        return List.of(sequence.span((int) Math.min(tokens.size(0), Integer.MAX_VALUE)));
    }
}
