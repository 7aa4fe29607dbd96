package dev.attention4j;

/** A {@link KvCache} has no room for new tokens. It is as it was before the call. */
public final class CacheFullException extends AttentionException {
    private static final long serialVersionUID = 1;

    public CacheFullException(String message) {
        super(message);
    }
}
