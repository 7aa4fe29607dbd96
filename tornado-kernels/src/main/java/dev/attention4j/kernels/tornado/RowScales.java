package dev.attention4j.kernels.tornado;

/** The factors by which the rows of one head of 8-bit keys or values are multiplied. */
final class RowScales {
    private final boolean isPresent;
    private final ElementArray elements;
    private final RowMap rows;

    RowScales(Spec spec, ElementArray elements, RowMap rows) {
        isPresent = spec.hasScales;
        this.elements = elements;
        this.rows = rows;
    }

    /** Scales a dot product with a key, or the weight of a value. */
    float apply(float number, int key) {
        return isPresent ? number * elements.floats.get(rows.at(rows.axis.clamp(key))) : number;
    }
}
