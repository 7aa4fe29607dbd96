package dev.attention4j.internal.mask;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.mask.MaskSummary.BLOCK;
import static dev.attention4j.internal.mask.MaskSummary.BLOCK_WORDS;
import static dev.attention4j.internal.mask.MaskSummary.FULL;
import static dev.attention4j.internal.mask.MaskSummary.HIDDEN;

import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskRule.Block;
import dev.attention4j.internal.mask.MaskRule.Extent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** Makes a {@link MaskSummary} on the host's cores, one strip of 64 queries at a time. */
public final class Summarizer {
    private static final int FIRST_PARTIAL = 2;
    private static final long MOST_WORDS = Integer.MAX_VALUE - 8;

    /** One row of the table, with its partial blocks numbered as if it were the only row. */
    private static final class Strip {
        final int[] entries;
        final List<int[]> partials = new ArrayList<>();

        Strip(int blocks) {
            entries = new int[blocks];
        }
    }

    private final MaskRule rule;
    private final Extent extent;
    private final Set<Axis> axes = EnumSet.noneOf(Axis.class);
    private final Extent table;

    private Summarizer(MaskRule rule, Extent extent) {
        this.rule = rule;
        this.extent = extent;
        Arrays.stream(Axis.values()).filter(rule::dependsOn).forEach(axes::add);
        this.table = MaskSummary.tableShape(extent, axes);
    }

    public static MaskSummary summarize(MaskRule rule, Extent extent) {
        rule.check(extent);
        return rule instanceof MaskSummary summary ? summary : summarize(rule, extent, 0, 0, 0);
    }

    /** Summarises the part of a mask that starts at the given indices. */
    static MaskSummary summarize(MaskRule rule, Extent extent, int batch, int head, long query) {
        return new Summarizer(rule, extent).run(batch, head, query);
    }

    private MaskSummary run(int batch, int head, long query) {
        requireFits((double) table.batch() * table.heads() * table.queries() * Math.max(1, table.keys()));
        var strips = new Strip[(int) (table.batch() * table.heads() * table.queries())];
        Workers.run(rule.isShareable() ? Workers.cores() : 1, strips.length, () -> n -> {
            long firstQuery = n % table.queries() * BLOCK;
            int h = (int) (n / table.queries() % table.heads());
            int b = (int) (n / table.queries() / table.heads());
            strips[(int) n] = strip(batch + b, head + h, query + firstQuery, span(Axis.QUERY, firstQuery));
        });
        return new MaskSummary(extent, axes, join(strips));
    }

    private Strip strip(int batch, int head, long firstQuery, int queries) {
        var strip = new Strip((int) table.keys());
        int[] bits = new int[BLOCK_WORDS];
        for (int column = 0; column < strip.entries.length; column++) {
            long firstKey = (long) column * BLOCK;
            var block = new Block(batch, head, firstQuery, queries, firstKey, span(Axis.KEY, firstKey));
            int entry = switch (rule.coverage(block)) {
                case HIDDEN -> HIDDEN;
                case FULL -> FULL;
                case PARTIAL -> evaluate(block, bits);
            };
            if (entry == FIRST_PARTIAL) {
                // A pattern that repeats along the keys, such as a dilation, is stored once.
                if (strip.partials.isEmpty() || !Arrays.equals(bits, strip.partials.getLast())) {
                    strip.partials.add(bits.clone());
                }
                entry += strip.partials.size() - 1;
            }
            strip.entries[column] = entry;
        }
        return strip;
    }

    /** Fills in a block's bits, and returns HIDDEN, FULL or FIRST_PARTIAL. */
    private int evaluate(Block block, int[] bits) {
        int missingKeys = BLOCK - block.keys();
        long any = 0;
        long all = -1;
        long row = 0;
        for (int query = 0; query < BLOCK; query++) {
            if (query < block.queries()) {
                row = (rule.bits(block, query) << missingKeys) >> missingKeys;
            }
            bits[query] = (int) row;
            bits[BLOCK + query] = (int) (row >>> 32);
            any |= row;
            all &= row;
        }
        return any == 0 ? HIDDEN : all == -1 ? FULL : FIRST_PARTIAL;
    }

    private int[] join(Strip[] strips) {
        int bitsStart = strips.length * (int) table.keys();
        long partials =
                Arrays.stream(strips).mapToLong(strip -> strip.partials.size()).sum();
        long length = bitsStart + (FIRST_PARTIAL + partials) * BLOCK_WORDS;
        requireFits((double) length);
        int[] words = new int[(int) length];
        Arrays.fill(words, bitsStart + FULL * BLOCK_WORDS, bitsStart + FIRST_PARTIAL * BLOCK_WORDS, -1);
        int at = 0;
        int next = FIRST_PARTIAL;
        for (Strip strip : strips) {
            for (int entry : strip.entries) {
                words[at++] = entry < FIRST_PARTIAL ? entry : entry - FIRST_PARTIAL + next;
            }
            for (int[] bits : strip.partials) {
                System.arraycopy(bits, 0, words, bitsStart + next++ * BLOCK_WORDS, BLOCK_WORDS);
            }
        }
        return words;
    }

    private int span(Axis axis, long first) {
        return axes.contains(axis) ? (int) Math.min(BLOCK, extent.size(axis) - first) : 1;
    }

    private void requireFits(double words) {
        require(
                words <= (double) MOST_WORDS,
                () -> "the summary of a mask must fit 8 GB, but at " + Arrays.toString(extent.toArray()) + " it takes "
                        + Math.round(words * Integer.BYTES) + " bytes; run fewer batches or heads in one call");
    }
}
