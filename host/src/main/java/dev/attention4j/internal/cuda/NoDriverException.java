package dev.attention4j.internal.cuda;

import dev.attention4j.AttentionException;

/** The driver is missing, too old, or did not start. The message has the cause and the remedy. */
public final class NoDriverException extends AttentionException {
    private static final long serialVersionUID = 1;

    private final boolean hasCard;

    public NoDriverException(String message, boolean hasCard) {
        super(message);
        this.hasCard = hasCard;
    }

    /** Returns whether the machine seems to have an NVIDIA card all the same. */
    public boolean hasCard() {
        return hasCard;
    }
}
