package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The queries, or the keys, of one head of one sequence: how many there are, and where they are in any tensor. */
final class Axis {
    final int length;
    final int head;
    /** The index along a tensor's first axis, to which that of a page is added. */
    final int outer;
    /** The first index along its axis of lengths, or with pages the first entry in the page table. */
    final int start;

    final int pageSize;
    /** Whether the indices before {@link #firstLive} may hold anything. */
    final boolean hasEviction;

    final int firstLive;
    private final IntArray pages;

    private Axis(
            int length,
            int head,
            int outer,
            int start,
            IntArray pages,
            int pageSize,
            boolean hasEviction,
            int firstLive) {
        this.length = length;
        this.head = head;
        this.outer = outer;
        this.start = start;
        this.pages = pages;
        this.pageSize = pageSize;
        this.hasEviction = hasEviction;
        this.firstLive = firstLive;
    }

    static Axis ofQueries(LaunchBlock launch, int batch, int head) {
        int record = LaunchBlock.sequence(batch);
        return new Axis(
                launch.get(record + LaunchBlock.QUERIES),
                head,
                launch.get(record + LaunchBlock.OUTER),
                launch.get(record + LaunchBlock.QUERY_START),
                null,
                0,
                false,
                0);
    }

    static Axis ofKeys(Spec spec, LaunchBlock launch, BatchEntry entry, IntArray pages, int keyHead) {
        int outer = launch.get(
                spec.pageSize == 0 ? LaunchBlock.sequence(entry.batch) + LaunchBlock.OUTER : LaunchBlock.FIRST_PAGE);
        int firstLive = Math.max(entry.get(LaunchBlock.LOWEST) + entry.shift, 0);
        return new Axis(
                entry.keys,
                keyHead,
                outer,
                entry.get(LaunchBlock.KEY_START),
                pages,
                spec.pageSize,
                spec.hasEviction,
                firstLive);
    }

    int last() {
        return Math.max(length - 1, 0);
    }

    /** Returns the nearest index that holds a real row, so that a tile that reaches past those reads no other. */
    int clamp(int index) {
        return Math.min(skipEvicted(index, firstLive), last());
    }

    /** Returns an index, but no less than the first that is live. */
    int skipEvicted(int index, int live) {
        return hasEviction ? Math.max(index, live) : index;
    }

    int page(int index) {
        return pages.get(start + index / pageSize);
    }
}
