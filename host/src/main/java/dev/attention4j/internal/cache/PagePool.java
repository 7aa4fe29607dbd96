package dev.attention4j.internal.cache;

import java.util.Arrays;

/** The pages of a cache, each with the number of sequences that use it. Its memory follows the pages ever used. */
final class PagePool {
    private final int pages;
    private int[] users = new int[1];
    private int[] returned = new int[1];
    private int returnedCount;
    private int touched;

    PagePool(int pages) {
        this.pages = pages;
    }

    int freePages() {
        return pages - touched + returnedCount;
    }

    int users(int page) {
        return users[page];
    }

    /** Returns a page that was free, which now has one user. */
    int take() {
        int page = returnedCount > 0 ? returned[--returnedCount] : touched++;
        if (page == users.length) {
            users = Arrays.copyOf(users, (int) Math.min(pages, 2L * page));
            returned = new int[users.length];
        }
        users[page] = 1;
        return page;
    }

    void share(int page) {
        users[page]++;
    }

    void drop(int page) {
        if (--users[page] == 0) {
            returned[returnedCount++] = page;
        }
    }
}
