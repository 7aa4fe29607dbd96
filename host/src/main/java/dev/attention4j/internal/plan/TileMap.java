package dev.attention4j.internal.plan;

import dev.attention4j.Coverage;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** The coverage of each tile of a problem, for people to look at. A mask that is not on the host might hide anything. */
final class TileMap {
    private final Problem given;
    private final Tiling tiling;
    private Optional<Problem> summarized = Optional.empty();

    TileMap(Problem given, Tiling tiling) {
        this.given = given;
        this.tiling = tiling;
    }

    Coverage coverage(int batch, int head, long row, long column) {
        Objects.checkIndex(batch, given.batch());
        Objects.checkIndex(head, given.heads());
        Sequence sequence = given.sequence(batch);
        Coverage coverage = problem()
                .coverage(
                        batch,
                        head,
                        tile(row, tiling.blockM(), sequence.queryLength()),
                        tile(column, tiling.blockN(), sequence.keyLength()));
        return hasUnknownMask() ? coverage.and(Coverage.PARTIAL) : coverage;
    }

    Map<Coverage, Long> counts() {
        Map<Coverage, Long> counts =
                new EnumMap<>(Map.of(Coverage.HIDDEN, 0L, Coverage.PARTIAL, 0L, Coverage.FULL, 0L));
        int distinctHeads =
                problem().rule().filter(rule -> rule.dependsOn(Axis.HEAD)).isPresent()
                        ? given.heads()
                        : Math.min(1, given.heads());
        for (int batch = 0; batch < given.batch(); batch++) {
            for (int head = 0; head < distinctHeads; head++) {
                count(batch, head, given.heads() / distinctHeads, counts);
            }
        }
        return Collections.unmodifiableMap(counts);
    }

    private void count(int batch, int head, long copies, Map<Coverage, Long> counts) {
        Sequence sequence = given.sequence(batch);
        Optional<MaskSummary> summary = problem().summary();
        long columns = Math.ceilDiv(sequence.keyLength(), tiling.blockN());
        for (long row = 0; row * tiling.blockM() < sequence.queryLength(); row++) {
            Range queries = tile(row, tiling.blockM(), sequence.queryLength());
            Range keys = given.band().keysSeenBy(sequence, queries);
            long column = keys.from() / tiling.blockN();
            long looked = 0;
            while (!keys.isEmpty() && column * tiling.blockN() < keys.to()) {
                counts.merge(coverage(batch, head, row, column), copies, Long::sum);
                looked++;
                long next = (column + 1) * tiling.blockN();
                boolean maySkip = summary.isPresent() && next < keys.to();
                column = (maySkip ? summary.get().nextKey(batch, queries, next) : next) / tiling.blockN();
            }
            counts.merge(Coverage.HIDDEN, (columns - looked) * copies, Long::sum);
        }
    }

    private synchronized Problem problem() {
        if (summarized.isEmpty()) {
            summarized = Optional.of(hasUnknownMask() ? given : given.summarized());
        }
        return summarized.get();
    }

    private boolean hasUnknownMask() {
        return given.has(Slot.MASK) && given.tensor(Slot.MASK).location() != Tensor.Location.HOST;
    }

    private static Range tile(long index, int block, long length) {
        long first = Math.clamp(index, -1, length) * block;
        return new Range(first, first + block).within(length);
    }
}
