package dev.attention4j.cli.files;

import java.util.function.Supplier;

/** A file that cannot be used. Each layer that it passes puts its own part of the place in front of the cause. */
public final class BadFileException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;
    private static final int LONGEST_QUOTE = 80;

    public BadFileException(String cause) {
        super(cause);
    }

    private BadFileException(Object place, IllegalArgumentException cause) {
        super(place + ": " + cause.getMessage(), cause);
    }

    /** Runs a step, and names the place in its complaint, if it has one. */
    public static <T> T at(Object place, Supplier<T> step) {
        try {
            return step.get();
        } catch (IllegalArgumentException e) {
            throw new BadFileException(place, e);
        }
    }

    /** Quotes text from a file, cut short and without the characters that would drive a terminal. */
    public static String quote(String text) {
        String shown = text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
        return "'" + shown.replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]", "?") + "'";
    }

    static void require(boolean holds, Supplier<String> cause) {
        if (!holds) {
            throw new BadFileException(cause.get());
        }
    }
}
