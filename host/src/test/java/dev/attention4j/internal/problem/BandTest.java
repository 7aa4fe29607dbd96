package dev.attention4j.internal.problem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Coverage;
import dev.attention4j.Options;
import dev.attention4j.internal.base.Range;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Every tile of every small band, against the rule for one element. */
class BandTest {
    private static final int QUERIES = 4;
    private static final int KEYS = 5;
    private static final long[] SIDES = {-1, 0, 1, 3, Long.MAX_VALUE};

    @Test
    void rangesAndCoverageAreExact() {
        for (long left : SIDES) {
            for (long right : SIDES) {
                for (long offset : new long[] {-(1L << 60), -5, -2, -1, 0, 1, 2, 4, 9, 1L << 60}) {
                    Options options = Options.defaults().withWindow(left, right).withQueryOffset(offset);
                    checkAllTiles(options);
                    checkAllTiles(options.withCausal(true));
                }
            }
        }
    }

    private static void checkAllTiles(Options options) {
        Band band = Band.of(options);
        Sequence sequence = Sequences.of(options, 0, QUERIES, 0, KEYS);
        for (Range queries : ranges(QUERIES)) {
            assertThat(indices(band.keysSeenBy(sequence, queries)).toArray())
                    .isEqualTo(LongStream.range(0, KEYS)
                            .filter(key -> visible(options, queries, new Range(key, key + 1)) > 0)
                            .toArray());
            for (Range keys : ranges(KEYS)) {
                long seen = visible(options, queries, keys);
                Coverage some = seen == queries.length() * keys.length() ? Coverage.FULL : Coverage.PARTIAL;
                assertThat(band.coverage(sequence, queries, keys)).isEqualTo(seen == 0 ? Coverage.HIDDEN : some);
            }
        }
        for (Range keys : ranges(KEYS)) {
            assertThat(indices(band.queriesSeeing(sequence, keys)).toArray())
                    .isEqualTo(LongStream.range(0, QUERIES)
                            .filter(query -> visible(options, new Range(query, query + 1), keys) > 0)
                            .toArray());
        }
    }

    private static long visible(Options options, Range queries, Range keys) {
        return indices(queries)
                .flatMap(query -> indices(keys)
                        .map(key -> key - query - options.queryOffset().orElseThrow()))
                .filter(ahead -> !options.isCausal() || ahead <= 0)
                .filter(ahead -> options.windowLeft() == -1 || -ahead <= options.windowLeft())
                .filter(ahead -> options.windowRight() == -1 || ahead <= options.windowRight())
                .count();
    }

    private static LongStream indices(Range range) {
        return LongStream.range(range.from(), range.to());
    }

    private static List<Range> ranges(int size) {
        List<Range> ranges = new ArrayList<>();
        for (int from = 0; from < size; from++) {
            for (int to = from + 1; to <= size; to++) {
                ranges.add(new Range(from, to));
            }
        }
        return ranges;
    }
}
