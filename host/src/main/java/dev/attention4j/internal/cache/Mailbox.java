package dev.attention4j.internal.cache;

import dev.attention4j.Counters;
import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.card.Staging;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The quick way for small steps whose tensors are on the host. Kernels read the new tokens, the queries and the lengths
 * where they lie in pinned memory, and write the results there. Since these places never change, a step works nothing
 * out: it repeats the launches of the last one, until the batch changes or outgrows its lengths.
 */
final class Mailbox implements AutoCloseable {
    /** Beyond this, the copy engine is quicker than a kernel that reads across the bus. */
    private static final long BYTES = 240 << 10;

    private static final int ROW_ALIGNMENT = 16;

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
        // This loads the kernel that reads the lengths.
        var _ = new Attending(0, List.of(new Ledger.Growth(cache.newEntry(), 1)), 1);
    }

    /** Opens one for a cache on a card, unless its rows need the padding of its store to be read at full speed. */
    static Optional<Mailbox> of(CacheLayers cache) {
        Map<Slot, Tensor> token = new EnumMap<>(Slot.class);
        List.of(Slot.Q, Slot.K, Slot.V, Slot.OUT, Slot.LSE)
                .forEach(slot -> token.put(slot, cache.shape.tokens(slot, 1)));
        token.put(Slot.KV_LENGTHS, Tensor.placeholder(DataType.INT32, 1));
        long room = Math.min(
                cache.shape.stepTokens(),
                BYTES / token.values().stream().mapToLong(Tensors::bytes).sum());
        boolean aligned = Stream.of(token.get(Slot.K), token.get(Slot.V))
                .allMatch(rows -> rows.size(2) * rows.type().bytes() % ROW_ALIGNMENT == 0);
        return cache.queue() instanceof CardQueue queue && aligned && room > 0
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
            appending = Optional.of(new Appending(tokens));
        }
        appending.get().run(layer, k, v, rows);
        return true;
    }

    /** Attends, waits and returns true, if checked queries and outputs suit it. */
    boolean attend(int layer, List<Ledger.Growth> batch, Tensor q, Map<Slot, Tensor> outputs) {
        Tensor out = outputs.get(Slot.OUT);
        Tensor lse = outputs.getOrDefault(Slot.LSE, out);
        if (q.size(0) > room
                || batch.size() > room
                || Tensors.isOnCard(q)
                || Tensors.isOnCard(out)
                || Tensors.isOnCard(lse)) {
            attending = Optional.empty();
            return false;
        }
        if (attending.isEmpty() || !attending.get().serves(layer, batch)) {
            attending = Optional.of(new Attending(layer, batch, q.size(0)));
        }
        attending.get().run(layer, batch, q, outputs);
        return true;
    }

    Counters counters() {
        return new Counters(0, 0, uploaded, downloaded);
    }

    /** The card must have finished the cache's work. */
    @Override
    public void close() {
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

    /** The launches that append some number of tokens. */
    private final class Appending {
        final long tokens;
        private final Staging.Piece keys;
        private final Staging.Piece values;
        private final Staging.Piece rows;
        private final Runnable[] launches = new Runnable[cache.layers()];

        Appending(long tokens) {
            this.tokens = tokens;
            keys = pieces.get(Slot.K).first(tokens);
            values = pieces.get(Slot.V).first(tokens);
            rows = places.first(tokens);
        }

        void run(int layer, Tensor k, Tensor v, Tensor at) {
            if (launches[layer] == null) {
                Problem pages = cache.layer(layer);
                launches[layer] = queue.scattering(
                        new Transfer(keys.onCard(), pages.tensor(Slot.K)),
                        new Transfer(values.onCard(), pages.tensor(Slot.V)),
                        rows.onCard());
            }
            send(k, keys);
            send(v, values);
            send(at, rows);
            holdsTokens = true;
            launches[layer].run();
        }
    }

    /** The launches that attend for batches whose sequences have the same queries, and nearly the same keys. */
    private final class Attending {
        private final Staging.Piece queries;
        private final Staging.Piece out;
        private final Staging.Piece lse;
        private final Staging.Piece lengths;
        private final Problem problem;
        private final Map<Slot, Tensor> results;
        private final Consumer<WorkQueue> readLengths;
        private final Map<Integer, Consumer<WorkQueue>> forwards = new HashMap<>();

        /** The lengths that the card has read. */
        private final int[] known;

        Attending(int layer, List<Ledger.Growth> batch, long tokens) {
            queries = pieces.get(Slot.Q).first(tokens);
            out = pieces.get(Slot.OUT).first(tokens);
            lse = pieces.get(Slot.LSE).first(tokens);
            lengths = pieces.get(Slot.KV_LENGTHS).first(batch.size());
            known = new int[batch.size()];
            Arrays.fill(known, -1);
            problem = cache.layer(layer)
                    .with(Slot.Q, cache.views.inward(Slot.Q, queries.onCard()))
                    .with(Slot.PAGE_TABLE, cache.tableInStore())
                    .with(Slot.KV_LENGTHS, cache.views.inward(Slot.KV_LENGTHS, lengths.onCard()))
                    .withSequences(cache.sequences(batch, growth -> bound(growth, layer)));
            results = Map.of(
                    Slot.OUT,
                    cache.views.inward(Slot.OUT, out.onCard()),
                    Slot.LSE,
                    cache.views.inward(Slot.LSE, lse.onCard()));
            readLengths = cache.lane.session().prepare(Set.of(Pass.LENGTHS), problem, results);
        }

        boolean serves(int layer, List<Ledger.Growth> batch) {
            boolean same = batch.size() == known.length;
            for (int n = 0; same && n < known.length; n++) {
                same = problem.sequence(n).queryLength() == batch.get(n).tokens()
                        && problem.sequence(n).keyLength() == bound(batch.get(n), layer);
            }
            return same;
        }

        void run(int layer, List<Ledger.Growth> batch, Tensor q, Map<Slot, Tensor> outputs) {
            boolean changed = false;
            for (int n = 0; n < known.length; n++) {
                int length = (int) batch.get(n).entry().written(layer);
                changed |= known[n] != length;
                known[n] = length;
            }
            if (changed) {
                send(Tensor.of(known), lengths);
                readLengths.accept(queue);
            }
            send(q, queries);
            forwards.computeIfAbsent(layer, this::forward).accept(queue);
            queue.synchronize();
            holdsTokens = false;
            fetch(out, outputs.get(Slot.OUT));
            if (outputs.containsKey(Slot.LSE)) {
                fetch(lse, outputs.get(Slot.LSE));
            }
        }

        private Consumer<WorkQueue> forward(int layer) {
            return cache.lane.session().prepare(Set.of(Pass.FORWARD), cache.onPagesOf(layer, problem), results);
        }

        private long bound(Ledger.Growth growth, int layer) {
            return Math.min(
                    Sequences.roundedUp(growth.entry().written(layer)),
                    cache.layer(layer).keyCapacity());
        }
    }
}
