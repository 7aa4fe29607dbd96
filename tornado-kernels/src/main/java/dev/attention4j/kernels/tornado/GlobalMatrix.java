package dev.attention4j.kernels.tornado;

/** One head's part of q, k, v or dout. Past its last row and column, those repeat. */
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
        return elements.get(rows.at(Math.min(row, last)) + column);
    }

    /** Returns the places of one column of eight rows, the first of which is a multiple of eight. */
    Int8 places(int firstRow, int column) {
        int first = Math.min(firstRow, last & -Vec8.LANES);
        int rest = last - first;
        int step = rows.step;
        int start = rows.at(first) + Math.min(column, width - 1);
        Int8 places = new Int8();
        places.x0 = start;
        places.x1 = start + Math.min(1, rest) * step;
        places.x2 = start + Math.min(2, rest) * step;
        places.x3 = start + Math.min(3, rest) * step;
        places.x4 = start + Math.min(4, rest) * step;
        places.x5 = start + Math.min(5, rest) * step;
        places.x6 = start + Math.min(6, rest) * step;
        places.x7 = start + Math.min(7, rest) * step;
        if (!hasRunsOfEight) {
            for (int down = 1; down < Vec8.LANES; down++) {
                places.set(down, rows.at(first + Math.min(down, rest)) + Math.min(column, width - 1));
            }
        }
        return places;
    }
}
