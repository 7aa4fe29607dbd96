package dev.attention4j.internal.problem;

/** How the rows of a batch's sequences lie in q, k and v. */
public enum Storage {
    /** Axis 0 counts sequences. */
    DENSE,
    /** Sequences lie end to end along the length axis. */
    PACKED,
    /** Queries are packed, and axis 0 of the keys counts sequences. */
    PACKED_QUERIES,
    /** Queries are dense, and keys lie in pages. */
    PAGED,
    /** Queries are packed, and keys lie in pages, as in a KV cache. */
    PACKED_PAGED;

    public boolean packedQueries() {
        return this != DENSE && this != PAGED;
    }

    public boolean packedKeys() {
        return this == PACKED;
    }

    public boolean pagedKeys() {
        return this == PAGED || this == PACKED_PAGED;
    }
}
