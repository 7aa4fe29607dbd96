package dev.attention4j.mpi;

import dev.attention4j.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** The tokens of a sequence that one rank holds: some runs of positions, one after the other. Immutable. */
public final class TokenSlice {
    /** The positions from {@code from} up to {@code to}, which lie at {@code start} in the rank's tensors. */
    record Run(long from, long to, long start) {
        long length() {
            return to - from;
        }

        /** Returns its part of one of the rank's tensors. */
        Tensor of(Tensor held, int axis) {
            return held.slice(axis, start, start + length());
        }
    }

    private static final TokenSlice EMPTY = new TokenSlice(List.of());
    private static final long LONGEST = 1L << 48;

    final List<Run> runs;

    private TokenSlice(List<Run> runs) {
        this.runs = List.copyOf(runs);
    }

    /** Returns the positions from {@code from} up to, but not including, {@code to}. */
    public static TokenSlice of(long from, long to) {
        return EMPTY.and(from, to);
    }

    /**
     * Cuts a sequence into two parts for each rank, and returns part {@code rank} from the start and the same from the
     * end. Every rank then has the same causal work at every step.
     */
    public static TokenSlice zigzag(long length, int rank, int ranks) {
        if (length < 0 || length > LONGEST || rank < 0 || rank >= ranks) {
            throw new IllegalArgumentException(
                    "there is no rank " + rank + " of " + ranks + " for " + length + " tokens");
        }
        long parts = 2L * ranks;
        return of(cut(length, rank, parts), cut(length, rank + 1L, parts))
                .and(cut(length, parts - rank - 1, parts), cut(length, parts - rank, parts));
    }

    /** Returns this slice followed by more positions. */
    public TokenSlice and(long from, long to) {
        if (from < 0 || to < from || to > LONGEST) {
            throw new IllegalArgumentException(
                    "positions must rise, from 0 to 2^48 at most, but go from " + from + " to " + to);
        }
        List<Run> more = new ArrayList<>(runs);
        if (!more.isEmpty() && more.getLast().to == from) {
            Run last = more.removeLast();
            more.add(new Run(last.from, to, last.start));
        } else if (from < to) {
            more.add(new Run(from, to, length()));
        }
        return new TokenSlice(more);
    }

    public long length() {
        return runs.isEmpty() ? 0 : runs.getLast().start + runs.getLast().length();
    }

    /** Returns the position in the sequence of one of its tokens. */
    public long position(long token) {
        for (Run run : runs) {
            if (token >= run.start && token < run.start + run.length()) {
                return run.from + token - run.start;
            }
        }
        throw new IllegalArgumentException("a slice of " + length() + " tokens has no token " + token);
    }

    /** Copies its tokens out of a tensor that has the whole sequence along an axis, into a new one on the host. */
    public Tensor take(Tensor whole, int axis) {
        long[] shape = whole.slice(axis, 0, 0).shape();
        shape[axis] = length();
        Tensor held = Tensor.allocate(whole.type(), shape);
        runs.forEach(run -> run.of(held, axis).copyFrom(whole.slice(axis, run.from, run.to)));
        return held;
    }

    /** Returns its runs, such as {@code 0..4 12..16}. */
    @Override
    public String toString() {
        return runs.stream().map(run -> run.from + ".." + run.to).collect(Collectors.joining(" "));
    }

    /** Reads what {@link #toString} wrote. */
    static TokenSlice parse(String text) {
        TokenSlice slice = EMPTY;
        String[] ends = text.split("\\.\\.| ", -1);
        for (int n = 0; n + 1 < ends.length; n += 2) {
            slice = slice.and(Long.parseLong(ends[n]), Long.parseLong(ends[n + 1]));
        }
        return slice;
    }

    /** Requires the slices to hold each position of a sequence once. */
    static void requireWhole(List<TokenSlice> slices) {
        long next = 0;
        for (Run run : slices.stream()
                .flatMap(slice -> slice.runs.stream())
                .sorted(Comparator.comparingLong(Run::from))
                .toList()) {
            if (run.from != next) {
                throw new IllegalArgumentException("token " + Math.min(next, run.from)
                        + (run.from > next ? " is in no slice" : " is held twice") + "; the ranks hold " + slices);
            }
            next = run.to;
        }
    }

    private static long cut(long length, long part, long parts) {
        return length / parts * part + Math.min(part, length % parts);
    }
}
