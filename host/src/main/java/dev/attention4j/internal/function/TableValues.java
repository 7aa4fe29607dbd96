package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.lang.reflect.Array;
import java.util.Arrays;

/** Turns a captured array of any primitive type and rank, or a tensor, into a tensor of floats or of ints. */
final class TableValues {
    static final long MOST_ELEMENTS = Integer.MAX_VALUE - 8;

    private TableValues() {}

    static boolean holdsFloats(Object table) {
        if (table instanceof Tensor tensor) {
            return tensor.type().isFloat() || tensor.type() == DataType.FLOAT8_E4M3;
        }
        Class<?> element = table.getClass();
        while (element.isArray()) {
            element = element.componentType();
        }
        return element == float.class || element == double.class;
    }

    /** Returns a tensor as it is, and a copy of an array. */
    static Tensor of(Formula.Table table, Object value) {
        String name = table.source().name();
        long[] shape = value instanceof Tensor tensor ? tensor.shape() : shapeOf(name, value, table.rank());
        require(
                shape.length == table.rank(),
                () -> "table " + name + " is read with " + table.rank() + " indices, but is " + value);
        long elements = Tensor.placeholder(DataType.INT32, shape).elements();
        require(
                elements > 0 && elements <= MOST_ELEMENTS,
                () -> "table " + name + " must have from 1 to 2^31 - 9 elements, but is " + Arrays.toString(shape));
        if (value instanceof Tensor tensor) {
            return tensor;
        }
        Object flat = holdsFloats(value) ? new float[(int) elements] : new int[(int) elements];
        flatten(name, value, shape, 0, flat, 0);
        return flat instanceof float[] floats ? Tensor.of(floats, shape) : Tensor.of((int[]) flat, shape);
    }

    /** Returns the bits of a captured number as a float or an int. */
    static int word(String name, Object number, Expr.Type type) {
        return switch (number) {
            case Boolean truth -> truth ? 1 : 0;
            case Character character -> character;
            case Long wide -> narrow(name, wide);
            default ->
                type == Expr.Type.FLOAT
                        ? Float.floatToIntBits(((Number) number).floatValue())
                        : ((Number) number).intValue();
        };
    }

    private static long[] shapeOf(String name, Object array, int rank) {
        long[] shape = new long[rank];
        Object part = array;
        for (int axis = 0; axis < rank; axis++) {
            require(part != null, () -> "table " + name + " has a row that is null");
            shape[axis] = Array.getLength(part);
            part = shape[axis] == 0 ? part : Array.get(part, 0);
        }
        return shape;
    }

    private static void flatten(String name, Object part, long[] shape, int axis, Object flat, int row) {
        int length = (int) shape[axis];
        require(
                part != null && Array.getLength(part) == length,
                () -> "the rows of table " + name + " must have one length, " + length + ", but one "
                        + (part == null ? "is null" : "has " + Array.getLength(part)) + "; pad them");
        for (int n = 0; n < length && part.getClass() != flat.getClass(); n++) {
            int at = row * length + n;
            switch (part) {
                case Object[] rows -> flatten(name, rows[n], shape, axis + 1, flat, at);
                case double[] doubles -> ((float[]) flat)[at] = (float) doubles[n];
                case long[] longs -> ((int[]) flat)[at] = narrow(name, longs[n]);
                case boolean[] truths -> ((int[]) flat)[at] = truths[n] ? 1 : 0;
                default -> ((int[]) flat)[at] = Array.getInt(part, n);
            }
        }
        if (part.getClass() == flat.getClass()) {
            System.arraycopy(part, 0, flat, row * length, length);
        }
    }

    private static int narrow(String name, long value) {
        if (value != (int) value) {
            throw new IllegalArgumentException("a function computes with ints, but " + name + " holds " + value);
        }
        return (int) value;
    }
}
