package dev.attention4j.internal.cache;

import java.util.stream.IntStream;

/** The pages of a cache, each with the number of sequences that use it. */
final class PagePool {
    private final int[] users;
    private final int[] free;
    private int freeCount;

    PagePool(int pages) {
        users = new int[pages];
        free = IntStream.range(0, pages).map(n -> pages - 1 - n).toArray();
        freeCount = pages;
    }

    int freePages() {
        return freeCount;
    }

    int users(int page) {
        return users[page];
    }

    /** Returns a page that was free, which now has one user. */
    int take() {
        int page = free[--freeCount];
        users[page] = 1;
        return page;
    }

    void share(int page) {
        users[page]++;
    }

    void drop(int page) {
        if (--users[page] == 0) {
            free[freeCount++] = page;
        }
    }
}
