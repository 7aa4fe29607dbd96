package dev.attention4j.cli.bench;

/** What a race found out about the default. */
public sealed interface Decision<T> {
    /** A smaller gain is not worth an entry in the tuning file. */
    double LEAST_GAIN = 0.02;

    /** The outcome of a final between the default and the best of the others. */
    sealed interface Final<T> extends Decision<T> {
        T challenger();

        /** Returns how much longer the default takes. */
        Gain gain();
    }

    /** The challenger's gain is clear of the noise, and large enough. */
    record Beaten<T>(T challenger, Gain gain) implements Final<T> {}

    /** The challenger gains too little, or nothing. */
    record Stands<T>(T challenger, Gain gain) implements Final<T> {}

    /** The interval allows both. */
    record TooNoisy<T>(T challenger, Gain gain) implements Final<T> {}

    /** The default failed, and this is the fastest of the others. */
    record Replaced<T>(T challenger) implements Decision<T> {}

    /** Nothing but the default was timed, if even that. */
    record Unopposed<T>() implements Decision<T> {}

    static <T> Decision<T> of(T challenger, Gain gain) {
        if (gain.low() > 0) {
            return gain.median() >= LEAST_GAIN ? new Beaten<>(challenger, gain) : new Stands<>(challenger, gain);
        }
        return gain.high() < LEAST_GAIN ? new Stands<>(challenger, gain) : new TooNoisy<>(challenger, gain);
    }
}
