package dev.attention4j.internal.memory;

import java.util.Arrays;

/** The sizes and strides of a view, in elements. Its offsets fit a {@code long} even when counted in bytes. */
public final class Geometry {
    private static final long LARGEST = 1L << 58;

    private final long[] sizes;
    private final long[] strides;
    private final long elements;

    private Geometry(long[] sizes, long[] strides) {
        this.sizes = sizes;
        this.strides = strides;
        double count = 1;
        double reach = 0;
        long product = 1;
        for (int axis = 0; axis < sizes.length; axis++) {
            if (sizes[axis] < 0) {
                throw new IllegalArgumentException("shape " + Arrays.toString(sizes) + " has a negative size");
            }
            if (sizes[axis] == 1) {
                strides[axis] = 0;
            }
            count *= Math.max(1, sizes[axis]);
            reach += Math.abs((double) strides[axis]) * sizes[axis];
            product *= sizes[axis];
        }
        if (count > (double) LARGEST || reach > (double) LARGEST) {
            throw new IllegalArgumentException("shape " + Arrays.toString(sizes) + " spans more than 2^58 elements");
        }
        this.elements = product;
    }

    public static Geometry of(long[] sizes, long[] strides) {
        if (sizes.length != strides.length) {
            throw new IllegalArgumentException(
                    "shape " + Arrays.toString(sizes) + " and strides " + Arrays.toString(strides) + " differ in rank");
        }
        return new Geometry(sizes.clone(), strides.clone());
    }

    public static Geometry rowMajor(long... sizes) {
        long[] strides = new long[sizes.length];
        long step = 1;
        for (int axis = sizes.length - 1; axis >= 0; axis--) {
            strides[axis] = step;
            step *= sizes[axis];
        }
        return new Geometry(sizes.clone(), strides);
    }

    public int rank() {
        return sizes.length;
    }

    public long[] shape() {
        return sizes.clone();
    }

    public long size(int axis) {
        return sizes[checkAxis(axis, rank())];
    }

    public long stride(int axis) {
        return strides[checkAxis(axis, rank())];
    }

    public long elements() {
        return elements;
    }

    public boolean isRowMajor() {
        boolean rowMajor = true;
        long step = 1;
        for (int axis = rank() - 1; axis >= 0; axis--) {
            rowMajor &= sizes[axis] == 1 || strides[axis] == step;
            step *= sizes[axis];
        }
        return rowMajor || elements() == 0;
    }

    public long lowestOffset() {
        long offset = 0;
        for (int axis = 0; axis < rank(); axis++) {
            offset += Math.min(0, strides[axis]) * (sizes[axis] - 1);
        }
        return offset;
    }

    public long highestOffset() {
        long offset = 0;
        for (int axis = 0; axis < rank(); axis++) {
            offset += Math.max(0, strides[axis]) * (sizes[axis] - 1);
        }
        return offset;
    }

    public long offset(long... index) {
        boolean inside = index.length == rank();
        long offset = 0;
        for (int axis = 0; inside && axis < rank(); axis++) {
            inside = index[axis] >= 0 && index[axis] < sizes[axis];
            offset += index[axis] * strides[axis];
        }
        if (!inside) {
            throw new IndexOutOfBoundsException(
                    "index " + Arrays.toString(index) + " is outside shape " + Arrays.toString(sizes));
        }
        return offset;
    }

    public Geometry resize(int axis, long from, long to) {
        if (from < 0 || to < from || to > size(axis)) {
            throw new IndexOutOfBoundsException(
                    "range " + from + " to " + to + " is outside axis " + axis + " of " + Arrays.toString(sizes));
        }
        long[] resized = sizes.clone();
        resized[axis] = to - from;
        return new Geometry(resized, strides.clone());
    }

    public Geometry remove(int axis) {
        return new Geometry(without(sizes, axis), without(strides, axis));
    }

    public Geometry insert(int axis) {
        checkAxis(axis, rank() + 1);
        return new Geometry(withOne(sizes, axis), withOne(strides, axis));
    }

    public Geometry swap(int axis, int other) {
        long[] newSizes = sizes.clone();
        long[] newStrides = strides.clone();
        newSizes[checkAxis(axis, rank())] = size(other);
        newSizes[other] = size(axis);
        newStrides[axis] = stride(other);
        newStrides[other] = stride(axis);
        return new Geometry(newSizes, newStrides);
    }

    /** Returns four axes: these, then so many of size 1, and before them all that are missing; then swaps 1 and 2 if asked. */
    public Geometry toFourAxes(int trailing, boolean swapped) {
        long[] newSizes = {1, 1, 1, 1};
        long[] newStrides = new long[4];
        for (int axis = 0; axis < rank(); axis++) {
            int place = 4 - trailing - rank() + axis;
            place = swapped && (place == 1 || place == 2) ? 3 - place : place;
            newSizes[place] = sizes[axis];
            newStrides[place] = strides[axis];
        }
        return new Geometry(newSizes, newStrides);
    }

    public Geometry broadcastTo(long... target) {
        int added = target.length - rank();
        long[] newStrides = new long[target.length];
        for (int axis = 0; axis < rank(); axis++) {
            if (added < 0 || (sizes[axis] != 1 && sizes[axis] != target[added + axis])) {
                throw new IllegalArgumentException(
                        "shape " + Arrays.toString(sizes) + " does not broadcast to " + Arrays.toString(target));
            }
            newStrides[added + axis] = strides[axis];
        }
        return new Geometry(target.clone(), newStrides);
    }

    /** Splits and joins axes. Those that are joined must step evenly. */
    public Geometry reshape(long... target) {
        Geometry reshaped = rowMajor(target);
        if (reshaped.elements != elements) {
            throw cannotReshape(target, "the sizes differ");
        }
        long[] steps = new long[target.length];
        int source = rank();
        long step = 0;
        long left = 1;
        for (int axis = target.length - 1; elements > 0 && axis >= 0; axis--) {
            while (left % target[axis] != 0) {
                source--;
                if (left == 1) {
                    step = strides[source];
                } else if (sizes[source] > 1 && strides[source] != step * left) {
                    throw cannotReshape(target, "it is not contiguous");
                }
                left *= sizes[source];
            }
            steps[axis] = step;
            step *= target[axis];
            left /= target[axis];
        }
        return elements == 0 ? reshaped : of(target, steps);
    }

    private IllegalArgumentException cannotReshape(long[] target, String why) {
        return new IllegalArgumentException(
                "cannot reshape " + Arrays.toString(sizes) + " to " + Arrays.toString(target) + ": " + why);
    }

    private int checkAxis(int axis, int limit) {
        if (axis < 0 || axis >= limit) {
            throw new IndexOutOfBoundsException("shape " + Arrays.toString(sizes) + " has no axis " + axis);
        }
        return axis;
    }

    private static long[] without(long[] values, int axis) {
        long[] result = Arrays.copyOf(values, values.length - 1);
        System.arraycopy(values, axis + 1, result, axis, result.length - axis);
        return result;
    }

    private static long[] withOne(long[] values, int axis) {
        long[] result = Arrays.copyOf(values, values.length + 1);
        System.arraycopy(values, axis, result, axis + 1, values.length - axis);
        result[axis] = 1;
        return result;
    }
}
