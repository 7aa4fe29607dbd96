package dev.attention4j.internal.cache;

import dev.attention4j.CacheFullException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Which page holds each token of each sequence. It moves no key: it says what must be moved. */
public final class Ledger {
    /** Copies the first rows of a page to another. */
    public interface PageCopier {
        void copy(int from, int to, int rows);
    }

    /** Some tokens that a sequence is to gain. */
    public record Growth(Entry entry, int tokens) {}

    /** The pages of one sequence. */
    public static final class Entry {
        private int[] pages = new int[1];
        private int count;
        private long length;

        public long length() {
            return length;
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

    /** @param longest the most tokens that one sequence may have */
    public Ledger(int pages, int pageSize, long longest) {
        this.pool = new PagePool(pages);
        this.pageSize = pageSize;
        this.longest = longest;
    }

    public int freePages() {
        return pool.freePages();
    }

    /** Returns a new sequence that shares all the pages of another. */
    public Entry fork(Entry parent) {
        var child = new Entry();
        child.pages = parent.pages.clone();
        child.count = parent.count;
        child.length = parent.length;
        Arrays.stream(child.pages, 0, child.count).forEach(pool::share);
        return child;
    }

    public void truncate(Entry entry, long length) {
        while (entry.count > Math.ceilDiv(length, pageSize)) {
            pool.drop(entry.pages[--entry.count]);
        }
        entry.length = length;
    }

    /** Throws {@link CacheFullException} unless all these distinct sequences can grow. Changes nothing. */
    public void requireRoom(List<Growth> growths) {
        long needed = 0;
        Map<Integer, Integer> leaving = new HashMap<>();
        for (Growth growth : growths) {
            Entry entry = growth.entry;
            long length = entry.length + growth.tokens;
            if (length > longest) {
                throw new CacheFullException("a sequence may hold " + longest + " tokens, but would have " + length
                        + "; truncate it, or build a cache for longer ones");
            }
            needed += Math.ceilDiv(length, pageSize) - entry.count;
            if (writesIntoLastPage(growth)) {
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

    /**
     * Gives new tokens their places, after {@link #requireRoom}. A shared page is copied before it is written.
     *
     * @return for each token, its page times the page size plus its place in the page
     */
    public long[] grow(List<Growth> growths, PageCopier copier) {
        long[] rows = new long[growths.stream().mapToInt(Growth::tokens).sum()];
        int token = 0;
        for (Growth growth : growths) {
            Entry entry = growth.entry;
            if (writesIntoLastPage(growth) && pool.users(entry.pages[entry.count - 1]) > 1) {
                int shared = entry.pages[entry.count - 1];
                entry.pages[entry.count - 1] = pool.take();
                pool.drop(shared);
                copier.copy(shared, entry.pages[entry.count - 1], (int) (entry.length % pageSize));
            }
            for (int n = 0; n < growth.tokens; n++) {
                rows[token++] = nextRow(entry);
            }
        }
        return rows;
    }

    private long nextRow(Entry entry) {
        if (entry.length % pageSize == 0) {
            entry.pages = entry.count < entry.pages.length ? entry.pages : Arrays.copyOf(entry.pages, 2 * entry.count);
            entry.pages[entry.count++] = pool.take();
        }
        return (long) entry.pages[entry.count - 1] * pageSize + entry.length++ % pageSize;
    }

    private boolean writesIntoLastPage(Growth growth) {
        return growth.tokens > 0 && growth.entry.length % pageSize != 0;
    }
}
