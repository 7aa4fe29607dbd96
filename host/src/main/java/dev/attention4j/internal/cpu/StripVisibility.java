package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.mask.MaskSummary.BLOCK;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Problem;
import java.util.Optional;

/** Says which keys a strip sees, by the band and the mask's summary: for whole ranges, or bit by bit. */
final class StripVisibility {
    private final Problem problem;
    private final Band band;
    private final Optional<MaskSummary> summary;
    private final boolean differsByHead;

    StripVisibility(Problem problem) {
        this.problem = problem;
        band = problem.band();
        summary = problem.summary();
        differsByHead = summary.isPresent() && summary.get().dependsOn(Axis.HEAD);
    }

    /** Returns those of the keys that the band leaves to some of the rows. */
    Range seenBy(Rows rows, Range keys) {
        Range seen = band.keysSeenBy(problem.sequence(rows.batch()), rows.queries());
        return new Range(Math.max(seen.from(), keys.from()), Math.min(seen.to(), keys.to()));
    }

    /** Returns the keys without the hidden blocks of the mask at either end, since a tile spans several. */
    Range trim(Rows rows, Range keys) {
        long from = keys.from();
        long to = keys.to();
        while (summary.isPresent() && from < to && isHidden(rows, from)) {
            from = (from / BLOCK + 1) * BLOCK;
        }
        while (summary.isPresent() && from < to && isHidden(rows, to - 1)) {
            to = (to - 1) / BLOCK * BLOCK;
        }
        return new Range(from, to);
    }

    Coverage coverage(Rows rows, Range keys) {
        Coverage coverage = problem.coverage(rows.batch(), rows.head(0), rows.queries(), keys);
        for (int row = 1; differsByHead && row < Math.min(rows.count(), rows.heads()); row++) {
            if (problem.coverage(rows.batch(), rows.head(row), rows.queries(), keys) != coverage) {
                return Coverage.PARTIAL;
            }
        }
        return coverage;
    }

    /** Returns a bit for each of up to 32 keys, set if the lane's row sees it. */
    int bits(Strip strip, int lane, Range keys) {
        long position = strip.position(lane) - keys.from();
        long first = Math.clamp(position - band.left(), 0, keys.length());
        long end = Math.clamp(position + band.right() + 1, first, keys.length());
        long inBand = (1L << end) - (1L << first);
        return (int) (summary.isEmpty() ? inBand : inBand & maskBits(strip, lane, keys));
    }

    /** Returns whether the mask hides the block that holds a key which the band shows. */
    private boolean isHidden(Rows rows, long key) {
        return coverage(rows, new Range(key, key + 1)) == Coverage.HIDDEN;
    }

    private long maskBits(Strip strip, int lane, Range keys) {
        MaskSummary mask = summary.orElseThrow();
        int batch = strip.rows().batch();
        int skipped = (int) (keys.from() % BLOCK);
        long bits = mask.blockRow(batch, strip.head[lane], strip.query[lane], keys.from()) >>> skipped;
        if (skipped + keys.length() > BLOCK) {
            long next = mask.blockRow(batch, strip.head[lane], strip.query[lane], keys.to() - 1);
            bits |= next << (BLOCK - skipped);
        }
        return bits;
    }
}
