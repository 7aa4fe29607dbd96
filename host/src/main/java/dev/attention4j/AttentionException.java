package dev.attention4j;

/** A fault while running valid input: a kernel that did not compile or launch, or memory that ran out. */
public class AttentionException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public AttentionException(String message) {
        super(message);
    }

    public AttentionException(String message, Throwable cause) {
        super(message, cause);
    }
}
