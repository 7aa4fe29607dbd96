package dev.attention4j.internal.tensorcore;

/** Work that is worked out to the last argument, and has only to be enqueued. */
interface Ready {
    void enqueue(long stream);
}
