package dev.attention4j;

/** How much of a tile of queries and keys is visible. */
public enum Coverage {
    /** None of it: the tile is skipped. */
    HIDDEN,
    /** Perhaps some: each score is tested. */
    PARTIAL,
    /** All of it: no score is tested. */
    FULL;

    /** Returns the coverage of what both allow. */
    public Coverage and(Coverage other) {
        return compareTo(other) <= 0 ? this : other;
    }

    /** Returns the coverage of what either allows. */
    public Coverage or(Coverage other) {
        return compareTo(other) >= 0 ? this : other;
    }
}
