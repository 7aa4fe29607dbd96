package dev.attention4j.kernels.tornado;

/** One head's part of q, k, v or dout. Past its last row and column, those repeat. */
final class GlobalMatrix {
    final ElementArray elements;
    final int width;
    private final Axis axis;
    private final int last;
    private final int rowElements;

    GlobalMatrix(ElementArray elements, Axis axis, int width) {
        this.elements = elements;
        this.axis = axis;
        this.width = width;
        last = axis.last();
        rowElements = axis.step * width;
    }

    float get(int row, int column) {
        return elements.get(axis.row(Math.min(row, last)) * width + column);
    }

    /** Returns the places of one column of eight rows, the first of which is a multiple of eight. */
    Int8 places(int firstRow, int column) {
        int first = Math.min(firstRow, last & -Vec8.LANES);
        int rest = last - first;
        int step = rowElements;
        int start = axis.row(first) * width + Math.min(column, width - 1);
        Int8 places = new Int8();
        places.x0 = start;
        places.x1 = start + Math.min(1, rest) * step;
        places.x2 = start + Math.min(2, rest) * step;
        places.x3 = start + Math.min(3, rest) * step;
        places.x4 = start + Math.min(4, rest) * step;
        places.x5 = start + Math.min(5, rest) * step;
        places.x6 = start + Math.min(6, rest) * step;
        places.x7 = start + Math.min(7, rest) * step;
        if (!axis.hasRunsOfEight) {
            for (int down = 1; down < Vec8.LANES; down++) {
                places.set(down, axis.row(first + Math.min(down, rest)) * width + Math.min(column, width - 1));
            }
        }
        return places;
    }
}
