package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.internal.cache.CacheSession;
import dev.attention4j.internal.cache.Ledger;
import dev.attention4j.internal.problem.Call;
import java.util.List;
import java.util.Objects;

/**
 * Keys and values that stay on the device, for decoding. A step appends its new tokens and then attends with their
 * queries; only those and the results cross to and from the host. After the first steps nothing compiles or allocates.
 *
 * <p>Tensors are {@code [tokens, heads, size]}, with the tokens of a batch's sequences end to end. Sequences have their
 * own lengths, so prefill and decode can share a step. Any thread may call, one at a time; {@code attend} waits for its
 * results. A call that is rejected changes nothing.
 */
public final class KvCache implements AutoCloseable {
    /** One text in the cache. Closing it releases its pages. */
    public final class Sequence implements AutoCloseable {
        private final Ledger.Entry entry;
        private boolean released;

        private Sequence(Ledger.Entry entry) {
            this.entry = entry;
        }

        /** Returns the number of tokens that it holds. */
        public long length() {
            synchronized (KvCache.this) {
                return entryOf(this).length();
            }
        }

        /** Returns this sequence's share of a step. */
        public Span span(int tokens) {
            return new Span(this, tokens);
        }

        /** Returns a new sequence with the same tokens. The two share their pages until one writes into a shared one. */
        public Sequence fork() {
            synchronized (KvCache.this) {
                return new Sequence(session.ledger().fork(entryOf(this)));
            }
        }

        /** Keeps only the first {@code length} tokens. */
        public void truncate(long length) {
            synchronized (KvCache.this) {
                long now = length();
                require(
                        length >= 0 && length <= now,
                        () -> "the length must be from 0 to " + now + ", but is " + length);
                session.ledger().truncate(entry, length);
            }
        }

        @Override
        public void close() {
            synchronized (KvCache.this) {
                session.ledger().truncate(entry, 0);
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

    private final CacheSession session;
    private boolean closed;

    KvCache(CacheSession session) {
        this.session = session;
    }

    /** Starts to describe a cache whose keys and values are stored in this type. */
    public static KvCacheBuilder builder(DataType type, int heads, int keyHeads, int headSize) {
        return new KvCacheBuilder(type, heads, keyHeads, headSize);
    }

    /** Returns an empty sequence, which takes no page until it has a token. */
    public synchronized Sequence newSequence() {
        requireOpen();
        return new Sequence(new Ledger.Entry());
    }

    /** Appends all the tokens of {@code k} and {@code v} to one sequence. */
    public void append(Sequence sequence, Tensor k, Tensor v) {
        append(whole(sequence, k), k, v);
    }

    /**
     * Appends tokens to distinct sequences. They may have any float type, and are rounded to the cache's.
     *
     * @throws CacheFullException if they do not all fit
     */
    public synchronized void append(List<Span> batch, Tensor k, Tensor v) {
        List<Ledger.Growth> growths = entriesOf(batch);
        require(
                batch.stream().map(Span::sequence).distinct().count() == batch.size(),
                () -> "a sequence may appear only once in an append");
        session.append(growths, k, v);
    }

    /** Attends with all the queries of {@code q} in one sequence. */
    public Result attend(Sequence sequence, Tensor q) {
        return attend(whole(sequence, q), q);
    }

    /** Attends, into new tensors. Each span's queries stand at the last positions of its sequence. */
    public synchronized Result attend(List<Span> batch, Tensor q) {
        List<Ledger.Growth> members = entriesOf(batch);
        Call call = session.describe(members, q);
        Result result = call.newResult();
        session.attend(members, call, result);
        return result;
    }

    /** Attends, into the caller's tensors. */
    public synchronized void attend(List<Span> batch, Tensor q, Result into) {
        List<Ledger.Growth> members = entriesOf(batch);
        session.attend(members, session.describe(members, q), into);
    }

    public synchronized int freePages() {
        requireOpen();
        return session.ledger().freePages();
    }

    /** Returns the plan for the largest step. */
    public Plan plan() {
        return session.route();
    }

    public synchronized Counters counters() {
        requireOpen();
        return session.counters();
    }

    /** Frees the pages. A second call does nothing. */
    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            session.close();
        }
    }

    private List<Ledger.Growth> entriesOf(List<Span> batch) {
        requireOpen();
        return batch.stream()
                .map(span -> new Ledger.Growth(entryOf(span.sequence), span.tokens))
                .toList();
    }

    private Ledger.Entry entryOf(Sequence sequence) {
        requireOpen();
        require(equals(sequence.cache()), () -> "the sequence belongs to another cache");
        requireState(!sequence.released, "the sequence is closed");
        return sequence.entry;
    }

    private void requireOpen() {
        requireState(!closed, "this cache is closed");
    }

    private static List<Span> whole(Sequence sequence, Tensor tokens) {
        require(tokens.rank() == 3, () -> "a cache's tensors must be [tokens, heads, size], but one is " + tokens);
        return List.of(sequence.span((int) Math.min(tokens.size(0), Integer.MAX_VALUE)));
    }
}
