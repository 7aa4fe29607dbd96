package dev.attention4j.kernels.tornado;

/** One head's part of q, k, v or dout. Outside its live rows and past its last column, the nearest repeat. */
final class GlobalMatrix {
    final ElementArray elements;
    final int width;
    private final RowMap rows;
    private final int last;
    /** Whether no page ends among eight rows from a multiple of eight. */
    private final boolean hasRunsOfEight;

    GlobalMatrix(ElementArray elements, RowMap rows, int width) {
        this.elements = elements;
        this.rows = rows;
        this.width = width;
        last = rows.axis.last();
        hasRunsOfEight = rows.axis.pageSize % Vec8.LANES == 0;
    }

    float get(int row, int column) {
        return elements.get(rows.at(rows.axis.clamp(row)) + column);
    }

    /** Returns the places of one column of eight rows, the first of which is a multiple of eight. */
    Int8 places(int firstRow, int column) {
        Axis axis = rows.axis;
        int first = Math.min(axis.skipEvicted(firstRow, axis.firstLive & -Vec8.LANES), last & -Vec8.LANES);
        int live = axis.firstLive - first;
        int rest = last - first;
        int step = rows.step;
        int start = rows.at(first) + Math.min(column, width - 1);
        Int8 places = new Int8();
        places.x0 = axis.hasEviction ? start + Math.min(Math.max(live, 0), rest) * step : start;
        places.x1 = start + Math.min(axis.skipEvicted(1, live), rest) * step;
        places.x2 = start + Math.min(axis.skipEvicted(2, live), rest) * step;
        places.x3 = start + Math.min(axis.skipEvicted(3, live), rest) * step;
        places.x4 = start + Math.min(axis.skipEvicted(4, live), rest) * step;
        places.x5 = start + Math.min(axis.skipEvicted(5, live), rest) * step;
        places.x6 = start + Math.min(axis.skipEvicted(6, live), rest) * step;
        places.x7 = start + Math.min(axis.skipEvicted(7, live), rest) * step;
        if (!hasRunsOfEight) {
            for (int down = 0; down < Vec8.LANES; down++) {
                places.set(down, rows.at(axis.clamp(first + down)) + Math.min(column, width - 1));
            }
        }
        return places;
    }
}
