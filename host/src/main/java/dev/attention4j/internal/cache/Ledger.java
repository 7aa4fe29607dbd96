package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.CacheFullException;
import dev.attention4j.internal.engine.RowCopy;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Which page holds each token of each sequence. All layers share it. It moves no key: it says what must be moved. */
public final class Ledger {
    /** Some tokens that a sequence is to gain. */
    public record Growth(Entry entry, int tokens) {}

    /**
     * How pages behind a window are freed.
     *
     * @param left the keys that a query sees before its own
     * @param rollback the last tokens that can always be cut off
     */
    public record Sliding(long left, long rollback) {}

    /**
     * The pages of one sequence, which have room for the tokens of its furthest layer and for those reserved. Its tokens
     * count from the first page that it still has: attention depends only on how far apart they are.
     */
    public static final class Entry {
        private final long[] written;
        private final long[] attended;
        private long freed;
        private int[] pages = new int[1];
        private int count;
        private long length;
        private Optional<DraftTree> draft = Optional.empty();

        private Entry(long[] written, long[] attended) {
            this.written = written;
            this.attended = attended;
        }

        /** Returns the tokens before its first page. */
        public long freed() {
            return freed;
        }

        /** Returns the tokens of the layer that has the most. */
        public long length() {
            long most = 0;
            for (long tokens : written) {
                most = Math.max(most, tokens);
            }
            return most;
        }

        /** Returns whether every layer has the same tokens. */
        public boolean isEven() {
            return Arrays.stream(written).allMatch(tokens -> tokens == written[0]);
        }

        /** Returns whether its last tokens are, or are to be, a tree. */
        public boolean hasDraft() {
            return draft.isPresent();
        }

        Optional<DraftTree> draft() {
            return draft;
        }

        /** Returns the tokens of a layer that are no draft. */
        private long certain(int layer) {
            return draft.isEmpty() ? written[layer] : draft.get().start() - freed;
        }

        long written(int layer) {
            return written[layer];
        }

        void wrote(int layer, long tokens) {
            written[layer] += tokens;
        }

        int pageCount() {
            return count;
        }

        int[] pages() {
            return pages;
        }
    }

    private final PagePool pool;
    private final int pageSize;
    private final long longest;
    private final Optional<Sliding> sliding;
    private final Consumer<RowCopy> copier;

    /**
     * Starts with all pages free.
     *
     * @param longest the most tokens that one sequence may have
     * @param copier moves rows in every layer
     */
    public Ledger(int pages, int pageSize, long longest, Optional<Sliding> sliding, Consumer<RowCopy> copier) {
        this.copier = copier;
        this.sliding = sliding;
        this.pool = new PagePool(pages);
        this.pageSize = pageSize;
        this.longest = longest;
    }

    public int freePages() {
        return pool.freePages();
    }

    public Entry newEntry(int layers) {
        return new Entry(new long[layers], new long[layers]);
    }

    /** Returns a new sequence that shares all the pages of another. */
    public Entry fork(Entry parent) {
        truncate(parent, parent.length());
        var child = new Entry(parent.written.clone(), parent.attended.clone());
        child.freed = parent.freed;
        child.pages = parent.pages.clone();
        child.count = parent.count;
        child.length = parent.length;
        Arrays.stream(child.pages, 0, child.count).forEach(pool::share);
        return child;
    }

    /** Keeps the first tokens of a sequence, freed ones included, unless the next token's window would reach those. */
    public void keep(Entry entry, long tokens) {
        if (tokens > 0) {
            requireWindowAt(entry, tokens - entry.freed, () -> "a sequence cannot be cut to " + tokens + " tokens");
        }
        truncate(entry, Math.max(0, tokens - entry.freed));
        entry.freed = tokens == 0 ? 0 : entry.freed;
        entry.draft = Optional.empty();
    }

    /** Says that the next tokens of a sequence, all of whose layers are even, are nodes of its draft tree. */
    public void draft(Entry entry, int[] parents, int mostNodes) {
        long end = entry.freed + entry.length();
        DraftTree tree = entry.draft.orElseGet(() -> new DraftTree(end));
        requireState(end == tree.start() + tree.size(), "append the nodes that were drafted before drafting more");
        long nodes = (long) tree.size() + parents.length;
        require(
                nodes <= mostNodes,
                () -> "a draft tree may have " + mostNodes + " nodes, but would have " + nodes
                        + "; build a cache with larger draftTrees");
        entry.draft = Optional.of(tree.with(parents));
    }

    /** Moves the path to a node of a sequence's draft tree to where the tree starts, and drops the other nodes. */
    public void accept(Entry entry, int node) {
        requireState(entry.draft.isPresent(), "the sequence has no draft tree");
        DraftTree tree = entry.draft.get();
        long start = tree.start() - entry.freed;
        long appended = Arrays.stream(entry.written).min().orElseThrow() - start;
        require(
                node >= DraftTree.ROOT && node < appended,
                () -> "the accepted node must be -1 or one of the " + appended + " that every layer has, but is "
                        + node);
        int[] path = tree.pathTo(node);
        for (int depth = 0; depth < path.length; depth++) {
            if (path[depth] != depth) {
                // No fork shares these pages: appending copied any that one did.
                long from = start + path[depth];
                long to = start + depth;
                copier.accept(new RowCopy(
                        pageOf(entry, from), (int) (from % pageSize), pageOf(entry, to), (int) (to % pageSize), 1));
            }
        }
        entry.draft = Optional.empty();
        truncate(entry, start + path.length);
    }

    /** Requires the pages that a step's queries see. */
    void requireWindows(List<Growth> batch, int layer) {
        for (int n = 0; sliding.isPresent() && n < batch.size(); n++) {
            Growth span = batch.get(n);
            requireWindowAt(
                    span.entry,
                    span.entry.written[layer] - span.tokens,
                    () -> "a sequence cannot attend with its last " + span.tokens + " tokens");
        }
    }

    /** Notes that a layer has attended, and frees the pages that no layer needs any more. */
    void slide(List<Growth> batch, int layer) {
        for (int n = 0; sliding.isPresent() && n < batch.size(); n++) {
            Entry entry = batch.get(n).entry;
            if (batch.get(n).tokens > 0) {
                entry.attended[layer] = entry.certain(layer);
                long lastKept = Arrays.stream(entry.attended).min().orElseThrow() - sliding.get().rollback - 1;
                free(entry, (int) (Math.max(0, lastKept - sliding.get().left) / pageSize));
            }
        }
    }

    void truncate(Entry entry, long length) {
        while (entry.count > Math.ceilDiv(length, pageSize)) {
            pool.drop(entry.pages[--entry.count]);
        }
        entry.length = length;
        Arrays.setAll(entry.written, layer -> Math.min(length, entry.written[layer]));
        Arrays.setAll(entry.attended, layer -> Math.min(length, entry.attended[layer]));
    }

    /**
     * Makes room for tokens after those that one layer has, in distinct sequences. A shared page is copied before it is
     * written.
     *
     * @param times how often each growth is to come
     * @throws CacheFullException unless all fit; nothing has changed then
     */
    void makeRoom(List<Growth> growths, int layer, long times) {
        requireRoom(growths, layer, times);
        for (Growth growth : growths) {
            Entry entry = growth.entry;
            long length = end(growth, layer, times);
            if (leavesSharedPage(entry, length)) {
                int shared = entry.pages[entry.count - 1];
                entry.pages[entry.count - 1] = pool.take();
                pool.drop(shared);
                copier.accept(new RowCopy(shared, 0, entry.pages[entry.count - 1], 0, (int) (entry.length % pageSize)));
            }
            while (entry.count < Math.ceilDiv(length, pageSize)) {
                entry.pages =
                        entry.count < entry.pages.length ? entry.pages : Arrays.copyOf(entry.pages, 2 * entry.count);
                entry.pages[entry.count++] = pool.take();
            }
            entry.length = length;
        }
    }

    /** Writes the page and the row of each token of a step, so many steps after those that a layer has. */
    void locate(List<Growth> growths, int layer, long step, int[] rows, int start) {
        int at = start;
        for (Growth growth : growths) {
            long first = growth.entry.written[layer] + step * growth.tokens;
            for (long token = first; token < first + growth.tokens; token++) {
                rows[at++] = pageOf(growth.entry, token);
                rows[at++] = (int) (token % pageSize);
            }
        }
    }

    private int pageOf(Entry entry, long token) {
        return entry.pages[(int) (token / pageSize)];
    }

    private void requireWindowAt(Entry entry, long position, Supplier<String> refusal) {
        if (entry.freed > 0 && position < sliding.orElseThrow().left) {
            throw new IllegalArgumentException(refusal.get() + ", since that window reaches the first " + entry.freed
                    + ", which are freed; build a cache that keeps more for rolling back");
        }
    }

    private void free(Entry entry, int pages) {
        if (pages > 0) {
            long tokens = (long) pages * pageSize;
            Arrays.stream(entry.pages, 0, pages).forEach(pool::drop);
            entry.count -= pages;
            System.arraycopy(entry.pages, pages, entry.pages, 0, entry.count);
            entry.freed += tokens;
            entry.length -= tokens;
            Arrays.setAll(entry.written, layer -> entry.written[layer] - tokens);
            Arrays.setAll(entry.attended, layer -> entry.attended[layer] - tokens);
        }
    }

    private void requireRoom(List<Growth> growths, int layer, long times) {
        long needed = 0;
        Map<Integer, Integer> leaving = new HashMap<>();
        for (Growth growth : growths) {
            Entry entry = growth.entry;
            long length = end(growth, layer, times);
            requireState(
                    entry.draft.isEmpty()
                            || entry.freed + length
                                    <= entry.draft.get().start()
                                            + entry.draft.get().size(),
                    "a sequence with a draft tree takes only its nodes; accept one first");
            if (length > longest) {
                throw new CacheFullException("a sequence may hold " + longest + " tokens, but would have " + length
                        + "; truncate it, or build a cache for longer ones");
            }
            needed += Math.ceilDiv(length, pageSize) - entry.count;
            if (leavesSharedPage(entry, length)) {
                // The last of a page's users to write into it keeps it.
                int page = entry.pages[entry.count - 1];
                needed += leaving.merge(page, 1, Integer::sum) < pool.users(page) ? 1 : 0;
            }
        }
        if (needed > pool.freePages()) {
            throw new CacheFullException("the cache is full: these tokens need " + needed + " more pages of " + pageSize
                    + ", but " + pool.freePages() + " are free; release or truncate a sequence");
        }
    }

    private static long end(Growth growth, int layer, long times) {
        return Math.max(growth.entry.length, growth.entry.written[layer] + times * growth.tokens);
    }

    private boolean leavesSharedPage(Entry entry, long length) {
        return length > entry.length && entry.length % pageSize != 0 && pool.users(entry.pages[entry.count - 1]) > 1;
    }
}
