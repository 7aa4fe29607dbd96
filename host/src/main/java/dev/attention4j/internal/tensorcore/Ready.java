package dev.attention4j.internal.tensorcore;

/** Work that is worked out to the last argument, and has only to be enqueued. */
interface Ready {
    Ready NOTHING = _ -> {};

    void enqueue(long stream);

    /** Returns what a profile calls it. */
    default String name() {
        return "clearing";
    }
}
