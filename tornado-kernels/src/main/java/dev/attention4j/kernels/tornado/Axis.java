package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The queries, or the keys, of one head of one sequence: how many there are, and in which row each lies. */
final class Axis {
    final int length;
    final int step;
    /** Whether no page ends among eight indices from a multiple of eight. */
    final boolean hasRunsOfEight;

    private final int origin;
    private final IntArray pages;
    private final int pageSize;
    private final int pageRows;
    private final int firstEntry;

    private Axis(LaunchBlock launch, int record, int headRow, int step, IntArray pages, int pageSize) {
        this.step = step;
        this.pages = pages;
        this.pageSize = pageSize;
        hasRunsOfEight = pageSize % Vec8.LANES == 0;
        length = launch.get(record + 1);
        firstEntry = launch.get(record);
        pageRows = launch.get(LaunchBlock.PAGE_ROWS);
        origin = headRow + (pageSize == 0 ? firstEntry : launch.get(LaunchBlock.FIRST_PAGE) * pageRows);
    }

    static Axis ofQueries(Spec spec, LaunchBlock launch, int batch, int head) {
        int headRow = head * launch.get(LaunchBlock.QUERY_HEAD_ROWS);
        return new Axis(launch, LaunchBlock.sequence(batch) + LaunchBlock.QUERY_ROW, headRow, spec.queryStep, null, 0);
    }

    static Axis ofKeys(Spec spec, LaunchBlock launch, IntArray pages, int batch, int keyHead) {
        int headRow = keyHead * launch.get(LaunchBlock.KEY_HEAD_ROWS);
        return new Axis(
                launch, LaunchBlock.sequence(batch) + LaunchBlock.KEY_ROW, headRow, spec.keyStep, pages, spec.pageSize);
    }

    int last() {
        return Math.max(length - 1, 0);
    }

    /** Returns the index, or the last one if it lies past the end, so that a ragged tile reads only real rows. */
    int clamp(int index) {
        return Math.min(index, last());
    }

    int row(int index) {
        int row = origin + index * step;
        if (pageSize > 0) {
            row = origin + pages.get(firstEntry + index / pageSize) * pageRows + index % pageSize * step;
        }
        return row;
    }
}
