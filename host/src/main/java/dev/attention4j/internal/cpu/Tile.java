package dev.attention4j.internal.cpu;

/** The keys that one strip is about to meet. {@link TileWalk} moves it on after each visit. */
final class Tile {
    private final KeyStage stage;
    private long from;
    private boolean partial;
    private Matrix k;
    private Matrix v;

    Tile(KeyStage stage) {
        this.stage = stage;
    }

    void moveTo(long firstKey, boolean isPartial, Matrix keys, Matrix values) {
        from = firstKey;
        partial = isPartial;
        k = keys;
        v = values;
    }

    /** Returns its first key. */
    long from() {
        return from;
    }

    /** Returns the key after its last. */
    long to() {
        return from + k.rows;
    }

    /** Returns whether some of the strip's rows may not see some of the keys. */
    boolean isPartial() {
        return partial;
    }

    /** Returns a row for each key. */
    Matrix k() {
        return k;
    }

    /** Returns a row for each key. */
    Matrix v() {
        return v;
    }

    /** Applies the scales of 8-bit keys to their products with a strip. */
    void scaleProducts(Lines products) {
        stage.scaleProducts(from, products);
    }

    /** Applies the scales of 8-bit values to their weights. */
    void scaleWeights(Lines weights) {
        stage.scaleWeights(from, weights);
    }
}
