package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Walks along one row of tiles, or down one column, and visits those that neither the band nor the mask hides. Each
 * warp walks by itself, and all come to the same steps. Under a mask, each lane looks up one of the next 32 tiles.
 */
public final class TileIterator {
    /**
     * A tile to visit, or the end of the walk.
     *
     * @param code its first column, plus 1 if there is a mask and the tile is partial
     */
    public record Step(I32 code) {
        public Pred exists() {
            return code.lt(SequenceInfo.LENGTH_LIMIT);
        }

        /** The tile's first column; past every sequence's length at the end of the walk. */
        public I32 start() {
            return code.and(~1);
        }
    }

    /**
     * The rows that the walk keeps to.
     *
     * @param count how many, where the sequence has them all
     * @param aligned whether {@code first} is a multiple of that
     */
    private record Rows(I32 head, I32 first, int count, boolean aligned, boolean areKeys) {}

    private final Ptx ptx;
    private final SequenceInfo sequence;
    private final BandMask band;
    private final Rows rows;
    private final int size;
    private final I32 cursor;
    private final I32 end;

    /** Under a mask, bit n stands for the tile n - 32 places from the cursor. */
    private final I32 visible;

    private final I32 partial;

    private boolean alone;

    private TileIterator(SequenceInfo sequence, Rows rows, int size) {
        this.ptx = sequence.ptx();
        this.sequence = sequence;
        this.band = rows.areKeys ? sequence.band().transposed() : sequence.band();
        this.rows = rows;
        this.size = size;
        I32 from = band.from(rows.first);
        I32 to = band.to(rows.first.plus(rows.count).min(band.rows()).minus(1));
        this.cursor = from.div(size).times(size);
        this.end = from.lt(to).select(to, cursor);
        this.visible = ptx.of(0);
        this.partial = ptx.of(0);
    }

    /** The tiles of keys that a tile of queries, which is not empty, sees. */
    public static TileIterator overKeys(QueryTile queries, int keys) {
        int packed = queries.sequence().variant().packedHeads();
        boolean aligned = queries.size() % packed == 0;
        int count = Math.ceilDiv(queries.size(), packed) + (aligned ? 0 : 1);
        return new TileIterator(
                queries.sequence(), new Rows(queries.head(), queries.firstQuery(), count, aligned, false), keys);
    }

    /** The tiles of one head's queries that see a tile of keys, which is not empty. */
    public static TileIterator overQueries(SequenceInfo sequence, I32 head, I32 firstKey, Tiles tiles) {
        return new TileIterator(sequence, new Rows(head, firstKey, tiles.keys(), true, true), tiles.queries());
    }

    /** Before the first step, narrows the walk to one of {@link Scalar#SPLITS} nearly equal parts. */
    public void keepSplit(I32 part) {
        I32 tiles = end.minus(cursor).ceilDiv(size);
        I32 share = Scalar.SPLITS.quotient(tiles);
        I32 longer = Scalar.SPLITS.remainder(tiles);
        I32 next = part.plus(1);
        end.set(cursor.plus(share.times(next).plus(next.min(longer)).times(size))
                .min(end));
        cursor.set(cursor.plus(share.times(part).plus(part.min(longer)).times(size)));
    }

    /** The same by {@link KeySegments}: each part but the first has at most one, since only the start can be folded early. */
    public void keepSegments(I32 part) {
        int keys = KeySegments.keys(size);
        I32 all = end.ceilDiv(keys);
        I32 last = all.minus(Scalar.SPLITS.asInt(ptx)).max(cursor.div(keys)).plus(part);
        keep(part.ne(0).select(last.times(keys), 0), last.plus(1).times(keys));
    }

    /** Before the first step, narrows the walk to the tiles that start in a range. The range starts with a tile. */
    public void keep(I32 from, I32 to) {
        cursor.set(cursor.max(from));
        end.set(end.min(to));
    }

    /** Before the first step, says that this warp walks for the whole block. */
    public void walkAlone() {
        alone = true;
    }

    /** Takes a step. After the last tile, every step is the end. */
    public Step next() {
        if (!sequence.variant().hasSummary()) {
            I32 code = cursor.lt(end).select(cursor, SequenceInfo.LENGTH_LIMIT);
            cursor.set(cursor.plus(size));
            return new Step(code);
        }
        ptx.loop(() -> visible.eq(0).and(cursor.lt(end)), this::lookAhead);
        I32 place = visible.trailingZeros();
        I32 start = cursor.plus(place.minus(Ptx.WARP).times(size));
        I32 code = visible.ne(0).select(start.or(partial.shr(place).and(1)), SequenceInfo.LENGTH_LIMIT);
        visible.set(visible.and(visible.minus(1)));
        return new Step(code);
    }

    /** The columns from a visited tile's first to the end of the band. */
    public I32 remaining(Step step) {
        return end.minus(step.start());
    }

    /** Whether some of a visited tile's scores may be hidden. */
    public Pred isPartial(Step step) {
        return sequence.variant().hasSummary() ? step.code.and(1).ne(0) : isCutByBand(step.start());
    }

    /** The sums begin with what changes from tile to tile, so that none of them takes a register for the whole loop. */
    private Pred isCutByBand(I32 start) {
        Pred cut = start.minus(band.low())
                .minus(rows.count - 1)
                .lt(rows.first)
                .or(rows.first.lt(start.plus(size - 1).minus(band.high())))
                .or(band.columns().lt(start.plus(size)));
        // Keys past the end must be hidden, since their weights would reach the gradient of q.
        return rows.areKeys ? cut.or(band.rows().lt(rows.first.plus(rows.count))) : cut;
    }

    private void lookAhead() {
        var summary = new Summary(sequence);
        I32 first = rows.first.afresh();
        if (sequence.variant().has(Feature.MASK_REGIONS)) {
            I32 next = afterGap(summary, first).min(afterGap(summary, first.plus(rows.count - 1)));
            cursor.set(cursor.max(next.div(size).times(size)));
        }
        I32 start = cursor.plus(ptx.lane().times(size));
        I32 notHidden = ptx.of(0);
        I32 notFull = ptx.of(0);
        for (int down = 0; down < blocks(rows.count, rows.aligned); down++) {
            I32 row = first.plus(Math.min(down * Summary.BLOCK, rows.count - 1));
            for (int across = 0; across < blocks(size, true); across++) {
                I32 column = start.plus(Math.min(across * Summary.BLOCK, size - 1));
                I32 entry =
                        rows.areKeys ? summary.entry(rows.head, column, row) : summary.entry(rows.head, row, column);
                if (sequence.variant().has(Feature.MASK)) {
                    Summary.prefetch(entry, entry.ge(Summary.FULL + 1).and(start.lt(end)), alone);
                }
                notHidden = notHidden.or(entry.xor(Summary.HIDDEN));
                notFull = notFull.or(entry.xor(Summary.FULL));
            }
        }
        visible.set(notHidden.ne(0).and(start.lt(end)).ballot());
        partial.set(notFull.ne(0).or(isCutByBand(start)).ballot());
        cursor.set(cursor.plus(Ptx.WARP * size));
    }

    /** The column at which a row leaves the hidden regions that start at the cursor. */
    private I32 afterGap(Summary summary, I32 row) {
        return rows.areKeys
                ? summary.afterGap(rows.head, cursor, row, true)
                : summary.afterGap(rows.head, row, cursor, false);
    }

    /** The most blocks of a summary that a tile of this size touches along one axis. */
    private static int blocks(int size, boolean aligned) {
        boolean nested = aligned && (size % Summary.BLOCK == 0 || Summary.BLOCK % size == 0);
        return Math.ceilDiv(size, Summary.BLOCK) + (nested ? 0 : 1);
    }
}
