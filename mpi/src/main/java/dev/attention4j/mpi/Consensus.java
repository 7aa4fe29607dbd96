package dev.attention4j.mpi;

import dev.attention4j.AttentionException;
import java.util.List;
import java.util.function.Supplier;

/**
 * Lets all ranks fail together. A rank that threw alone would leave the others waiting, so it keeps its fault, does no
 * more work but passes on what it is sent, and tells the others when they next meet.
 */
final class Consensus {
    private static final char FINE = '=';
    private static final char BAD_INPUT = '?';
    private static final char FAULT = '!';

    private final RankRing ring;
    private volatile Throwable fault;

    Consensus(RankRing ring) {
        this.ring = ring;
    }

    /** Does some work, unless some has failed on this rank. */
    void attempt(Runnable work) {
        try {
            if (fault == null) {
                work.run();
            }
        } catch (RuntimeException | Error e) {
            fault = e;
        }
    }

    /** Waits for all ranks, and throws on each if work has failed on any. */
    void meet() {
        share(() -> "");
    }

    /** The same, and returns what each rank has to say. */
    List<String> share(Supplier<String> statement) {
        var own = new StringBuilder();
        attempt(() -> own.append(statement.get()));
        List<String> all = ring.gather(
                fault == null
                        ? FINE + own.toString()
                        : fault instanceof IllegalArgumentException
                                ? BAD_INPUT + fault.getMessage()
                                : FAULT + fault.toString());
        for (int rank = 0; rank < all.size(); rank++) {
            String message = "rank " + rank + ": " + all.get(rank).substring(1);
            if (all.get(rank).charAt(0) == BAD_INPUT) {
                throw new IllegalArgumentException(message, fault);
            } else if (all.get(rank).charAt(0) == FAULT) {
                throw new AttentionException(message, fault);
            }
        }
        return all.stream().map(text -> text.substring(1)).toList();
    }

    /** The same, and requires all ranks to state the same terms, in the same order. */
    void agree(Supplier<List<String>> terms) {
        List<List<String>> all = share(() -> String.join("\n", terms.get())).stream()
                .map(text -> text.lines().toList())
                .toList();
        List<String> first = all.getFirst();
        for (int rank = 1; rank < all.size(); rank++) {
            for (int n = 0; n < Math.min(first.size(), all.get(rank).size()); n++) {
                if (!first.get(n).equals(all.get(rank).get(n))) {
                    throw new IllegalArgumentException("the ranks disagree: rank 0 has " + first.get(n) + ", but rank "
                            + rank + " has " + all.get(rank).get(n));
                }
            }
        }
    }
}
