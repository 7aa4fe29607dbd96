package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.mask.MaskSummary.BLOCK;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Sequence;

/**
 * Says which keys a strip sees, by the band and the mask's summary: for whole ranges, or bit by bit. A range of keys is
 * two longs, {@code from} up to {@code to}, so that the tile loop allocates nothing.
 */
final class StripVisibility {
    private final CpuCall job;

    StripVisibility(CpuCall job) {
        this.job = job;
    }

    /** Returns the first key, from this one on, that the band leaves to some of the rows. */
    long firstSeen(Rows rows, long from) {
        return Math.max(from, band().firstKey(sequence(rows), rows.query(0)));
    }

    /** Returns where the keys that the band leaves to some of the rows end, at {@code to} or before. */
    long endOfSeen(Rows rows, long to) {
        return Math.min(to, band().endKey(sequence(rows), rows.endQuery()));
    }

    /** Returns this key, or a later one if the mask hides whole regions from it on. It lies within the sequence. */
    long afterGap(Rows rows, long key) {
        return job.summary().isEmpty()
                ? key
                : job.summary().orElseThrow().nextKey(rows.batch(), new Range(rows.query(0), rows.endQuery()), key);
    }

    /** Returns where the keys start without the mask's hidden blocks, since a tile spans several. */
    long trimStart(Rows rows, long from, long to) {
        long start = from;
        while (job.summary().isPresent() && start < to && isHidden(rows, start)) {
            start = (start / BLOCK + 1) * BLOCK;
        }
        return start;
    }

    /** Returns where the keys end without the mask's hidden blocks. */
    long trimEnd(Rows rows, long from, long to) {
        long end = to;
        while (job.summary().isPresent() && from < end && isHidden(rows, end - 1)) {
            end = (end - 1) / BLOCK * BLOCK;
        }
        return end;
    }

    Coverage coverage(Rows rows, long from, long to) {
        Coverage byBand = band().coverage(sequence(rows), rows.query(0), rows.endQuery(), from, to);
        return byBand == Coverage.HIDDEN || job.summary().isEmpty()
                ? byBand
                : byBand.and(byMask(rows, new Range(from, to)));
    }

    /** Returns a bit for each of up to 32 keys, set if the lane's row sees it. */
    int bits(Strip strip, int lane, long from, long to) {
        Band band = band();
        long position = strip.position(lane) - from;
        long first = Math.clamp(position - band.left(), 0, to - from);
        long end = Math.clamp(position + band.right() + 1, first, to - from);
        long inBand = (1L << end) - (1L << first);
        return (int) (job.summary().isEmpty() ? inBand : inBand & maskBits(strip, lane, from, to));
    }

    private Coverage byMask(Rows rows, Range keys) {
        MaskSummary mask = job.summary().orElseThrow();
        var queries = new Range(rows.query(0), rows.endQuery());
        Coverage coverage = mask.coverage(rows.batch(), rows.head(0), queries, keys);
        for (int row = 1; row < Math.min(rows.count(), rows.heads()) && mask.dependsOn(Axis.HEAD); row++) {
            if (mask.coverage(rows.batch(), rows.head(row), queries, keys) != coverage) {
                return Coverage.PARTIAL;
            }
        }
        return coverage;
    }

    /** Returns whether the mask hides the block that holds a key which the band shows. */
    private boolean isHidden(Rows rows, long key) {
        return coverage(rows, key, key + 1) == Coverage.HIDDEN;
    }

    private long maskBits(Strip strip, int lane, long from, long to) {
        MaskSummary mask = job.summary().orElseThrow();
        int batch = strip.rows.batch();
        int skipped = (int) (from % BLOCK);
        long bits = mask.blockRow(batch, strip.head[lane], strip.query[lane], from) >>> skipped;
        if (skipped + to - from > BLOCK) {
            long next = mask.blockRow(batch, strip.head[lane], strip.query[lane], to - 1);
            bits |= next << (BLOCK - skipped);
        }
        return bits;
    }

    private Band band() {
        return job.problem().band();
    }

    private Sequence sequence(Rows rows) {
        return job.problem().sequence(rows.batch());
    }
}
