package dev.attention4j.internal.cache;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.attention4j.Counters;
import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.card.RepeatedWork;
import dev.attention4j.internal.card.Staging;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The quick way for small steps whose tensors are on the host. Their tokens, queries, lengths and results pass through
 * places in pinned memory that never change. So a step works nothing out: each layer repeats its {@link RepeatedWork}, until
 * the batch changes or outgrows its lengths.
 */
final class Mailbox implements AutoCloseable {
    /** Beyond this, the copy engine is quicker than a kernel that reads across the bus. */
    private static final long BYTES = 240 << 10;

    private static final Set<Pass> PASSES = Set.of(Pass.LENGTHS, Pass.FORWARD);

    private final CacheLayers cache;
    private final CardQueue queue;
    private final Staging memory;
    private final int room;
    private final Map<Slot, Staging.Piece> pieces = new EnumMap<>(Slot.class);
    private final Staging.Piece places;
    private Optional<Appending> appending = Optional.empty();
    private Optional<Attending> attending = Optional.empty();

    /** Whether the card may still have to read the last tokens. */
    private boolean holdsTokens;

    private long uploaded;
    private long downloaded;

    private Mailbox(CacheLayers cache, CardQueue queue, Map<Slot, Tensor> token, int room) {
        this.cache = cache;
        this.queue = queue;
        this.room = room;
        memory = new Staging(queue.place());
        token.forEach((slot, like) -> {
            long[] shape = like.shape();
            shape[0] = room;
            pieces.put(slot, memory.take(like.type(), shape));
        });
        places = memory.take(DataType.INT32, room, 2);
        cache.store().buffer(Slot.KV_LENGTHS, Tensor.placeholder(DataType.INT32, 1, 1, 1, room));
        new Attending(0, List.of(new Ledger.Growth(cache.newEntry(), 1)), 1).loadKernels();
    }

    /** Opens one, if the cache is on a card and a token is small. */
    static Optional<Mailbox> of(CacheLayers cache) {
        Map<Slot, Tensor> token = new EnumMap<>(Slot.class);
        List.of(Slot.Q, Slot.K, Slot.V, Slot.OUT, Slot.LSE)
                .forEach(slot -> token.put(slot, cache.shape.tokens(slot, 1)));
        token.put(Slot.KV_LENGTHS, Tensor.placeholder(DataType.INT32, 1));
        long room = Math.min(
                cache.shape.stepTokens(),
                BYTES / token.values().stream().mapToLong(Tensors::bytes).sum());
        return cache.queue() instanceof CardQueue queue && room > 0
                ? Optional.of(new Mailbox(cache, queue, token, (int) room))
                : Optional.empty();
    }

    /** Does what {@link CacheLayers#write} does, and returns true, if the tokens suit it. */
    boolean write(int layer, Tensor k, Tensor v, Tensor rows) {
        long tokens = k.size(0);
        if (holdsTokens || tokens == 0 || tokens > room || Tensors.isOnCard(k) || Tensors.isOnCard(v)) {
            return false;
        }
        if (appending.isEmpty() || appending.get().tokens != tokens) {
            appending.ifPresent(Steps::close);
            appending = Optional.of(new Appending(tokens));
        }
        appending.get().run(layer, k, v, rows);
        return true;
    }

    /** Enqueues attending, and returns true, if the checked queries suit it. {@link #deliver} must follow. */
    boolean start(int layer, List<Ledger.Growth> batch, Tensor q) {
        if (q.size(0) > room || batch.size() > room || Tensors.isOnCard(q)) {
            return false;
        }
        if (attending.isEmpty() || !attending.get().serves(layer, batch)) {
            forgetBatch();
            attending = Optional.of(new Attending(layer, batch, q.size(0)));
        }
        attending.get().start(layer, batch, q);
        return true;
    }

    /** Waits, and writes checked outputs on the host. */
    void deliver(Map<Slot, Tensor> outputs) {
        queue.synchronize();
        holdsTokens = false;
        fetch(attending.orElseThrow().out, outputs.get(Slot.OUT));
        if (outputs.containsKey(Slot.LSE)) {
            fetch(attending.orElseThrow().lse, outputs.get(Slot.LSE));
        }
    }

    /** Must come before any other step attends, since that changes the tables that the repeated work reads. */
    void forgetBatch() {
        attending.ifPresent(Steps::close);
        attending = Optional.empty();
    }

    Counters counters() {
        return new Counters(0, 0, uploaded, downloaded);
    }

    /** The card must have finished the cache's work. */
    @Override
    public void close() {
        forgetBatch();
        appending.ifPresent(Steps::close);
        memory.close();
    }

    private void send(Tensor given, Staging.Piece piece) {
        if (Tensors.isPinned(given)) {
            // Earlier work may still have to write it.
            queue.synchronize();
        }
        Copier.copyApart(new Transfer(given, piece.onHost()));
        uploaded += Tensors.bytes(piece.onHost());
    }

    private void fetch(Staging.Piece piece, Tensor output) {
        Copier.copyApart(new Transfer(piece.onHost(), output));
        downloaded += Tensors.bytes(output);
    }

    /** Steps of one shape, with the work of each layer. */
    private abstract class Steps {
        private final List<RepeatedWork> layers = IntStream.range(0, cache.layers())
                .mapToObj(layer -> new RepeatedWork(queue, () -> enqueue(cache.layer(layer))))
                .toList();

        abstract void enqueue(Problem pages);

        final void repeat(int layer) {
            layers.get(layer).run();
        }

        final void close() {
            layers.forEach(RepeatedWork::close);
        }
    }

    /** Appends some number of tokens. */
    private final class Appending extends Steps {
        final long tokens;
        private final Staging.Piece keys;
        private final Staging.Piece values;
        private final Staging.Piece rows;

        Appending(long tokens) {
            this.tokens = tokens;
            keys = pieces.get(Slot.K).first(tokens);
            values = pieces.get(Slot.V).first(tokens);
            rows = places.first(tokens);
        }

        void run(int layer, Tensor k, Tensor v, Tensor at) {
            send(k, keys);
            if (!cache.shape.latent()) {
                send(v, values);
            }
            send(at, rows);
            holdsTokens = true;
            repeat(layer);
        }

        @Override
        void enqueue(Problem pages) {
            cache.writer.scatter(queue, pages, keys.onCard(), values.onCard(), rows.onCard());
        }
    }

    /** Attends for batches whose sequences have the same queries, and nearly the same keys. */
    private final class Attending extends Steps {
        final Staging.Piece out;
        final Staging.Piece lse;
        private final Staging.Piece queries;
        private final Staging.Piece lengths;
        private final Problem problem;
        private final List<Transfer> inward = new ArrayList<>();
        private final List<Transfer> outward = new ArrayList<>();
        private final Map<Slot, Tensor> results = new EnumMap<>(Slot.class);

        Attending(int layer, List<Ledger.Growth> batch, long tokens) {
            queries = pieces.get(Slot.Q).first(tokens);
            out = pieces.get(Slot.OUT).first(tokens);
            lse = pieces.get(Slot.LSE).first(tokens);
            lengths = pieces.get(Slot.KV_LENGTHS).first(batch.size());
            problem = cache.layer(layer)
                    .with(Slot.Q, input(Slot.Q, queries))
                    .with(Slot.KV_LENGTHS, input(Slot.KV_LENGTHS, lengths))
                    .with(Slot.PAGE_TABLE, cache.tableInStore())
                    .withSequences(cache.sequences(batch, growth -> bound(growth, layer)));
            output(Slot.OUT, out);
            output(Slot.LSE, lse);
        }

        void loadKernels() {
            cache.lane.session().prepare(PASSES, problem, results);
        }

        boolean serves(int layer, List<Ledger.Growth> batch) {
            boolean same = batch.size() == problem.batch();
            for (int n = 0; same && n < batch.size(); n++) {
                same = problem.sequence(n).queryLength() == batch.get(n).tokens()
                        && problem.sequence(n).keyLength() == bound(batch.get(n), layer);
            }
            return same;
        }

        void start(int layer, List<Ledger.Growth> batch, Tensor q) {
            send(q, queries);
            for (int n = 0; n < batch.size(); n++) {
                lengths.onHost().memory().setAtIndex(JAVA_INT_UNALIGNED, n, (int)
                        batch.get(n).entry().written(layer));
            }
            repeat(layer);
        }

        @Override
        void enqueue(Problem pages) {
            queue.copy(inward);
            cache.lane.session().enqueue(PASSES, CacheLayers.onPagesOf(pages, problem), results, queue);
            queue.copy(outward);
        }

        private Tensor input(Slot slot, Staging.Piece piece) {
            Tensor view = cache.views.inward(slot, piece.onCard());
            inward.add(new Transfer(view, cache.store().buffer(slot, view)));
            return inward.getLast().target();
        }

        private void output(Slot slot, Staging.Piece piece) {
            Tensor view = cache.views.inward(slot, piece.onCard());
            results.put(slot, cache.store().buffer(slot, view));
            outward.add(new Transfer(results.get(slot), view));
        }

        private long bound(Ledger.Growth growth, int layer) {
            return Math.min(
                    Sequences.roundedUp(growth.entry().written(layer)),
                    cache.layer(layer).keyCapacity());
        }
    }
}
