package dev.attention4j.kernels.tornado;

/**
 * One column of eight rows of a matrix. A thread fetches it, does other work while it arrives, and only then unpacks it,
 * since widening its elements would wait for them.
 */
final class Column {
    private final GlobalMatrix matrix;
    private final Vec8 floats = new Vec8();
    private final Int8 patterns = new Int8();

    Column(GlobalMatrix matrix) {
        this.matrix = matrix;
    }

    /** The first row is a multiple of eight. */
    void fetch(int firstRow, int column) {
        Int8 at = matrix.places(firstRow, column);
        ElementArray from = matrix.elements;
        if (from.type == Spec.FLOAT32) {
            Vec8 to = floats;
            to.x0 = from.floats.get(at.x0);
            to.x1 = from.floats.get(at.x1);
            to.x2 = from.floats.get(at.x2);
            to.x3 = from.floats.get(at.x3);
            to.x4 = from.floats.get(at.x4);
            to.x5 = from.floats.get(at.x5);
            to.x6 = from.floats.get(at.x6);
            to.x7 = from.floats.get(at.x7);
        } else if (from.type == Spec.BYTES) {
            Int8 to = patterns;
            to.x0 = from.bytes.get(at.x0);
            to.x1 = from.bytes.get(at.x1);
            to.x2 = from.bytes.get(at.x2);
            to.x3 = from.bytes.get(at.x3);
            to.x4 = from.bytes.get(at.x4);
            to.x5 = from.bytes.get(at.x5);
            to.x6 = from.bytes.get(at.x6);
            to.x7 = from.bytes.get(at.x7);
        } else {
            Int8 to = patterns;
            to.x0 = from.shorts.get(at.x0);
            to.x1 = from.shorts.get(at.x1);
            to.x2 = from.shorts.get(at.x2);
            to.x3 = from.shorts.get(at.x3);
            to.x4 = from.shorts.get(at.x4);
            to.x5 = from.shorts.get(at.x5);
            to.x6 = from.shorts.get(at.x6);
            to.x7 = from.shorts.get(at.x7);
        }
    }

    Vec8 unpack() {
        ElementArray elements = matrix.elements;
        Vec8 to = floats;
        if (elements.type != Spec.FLOAT32) {
            Int8 from = patterns;
            to.x0 = elements.widen(from.x0);
            to.x1 = elements.widen(from.x1);
            to.x2 = elements.widen(from.x2);
            to.x3 = elements.widen(from.x3);
            to.x4 = elements.widen(from.x4);
            to.x5 = elements.widen(from.x5);
            to.x6 = elements.widen(from.x6);
            to.x7 = elements.widen(from.x7);
        }
        return to;
    }
}
