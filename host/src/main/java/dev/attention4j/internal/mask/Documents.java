package dev.attention4j.internal.mask;

import dev.attention4j.Coverage;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;

/** The document of each token of one sequence, with the range of ids in each block of tokens. */
final class Documents {
    private final int[] ids;
    private final List<IntSummaryStatistics> blocks;

    Documents(int[] given) {
        ids = given.clone();
        blocks = IntStream.range(0, Math.ceilDiv(ids.length, MaskSummary.BLOCK))
                .map(block -> block * MaskSummary.BLOCK)
                .mapToObj(from -> Arrays.stream(ids, from, Math.min(ids.length, from + MaskSummary.BLOCK))
                        .summaryStatistics())
                .toList();
    }

    boolean same(int query, int key) {
        return ids[query] == ids[key];
    }

    Coverage coverage(MaskRule.Block block) {
        IntSummaryStatistics queries = blocks.get((int) (block.firstQuery() / MaskSummary.BLOCK));
        IntSummaryStatistics keys = blocks.get((int) (block.firstKey() / MaskSummary.BLOCK));
        if (queries.getMax() < keys.getMin() || keys.getMax() < queries.getMin()) {
            return Coverage.HIDDEN;
        }
        boolean oneDocument = queries.getMin() == queries.getMax() && keys.getMin() == keys.getMax();
        return oneDocument ? Coverage.FULL : Coverage.PARTIAL;
    }
}
