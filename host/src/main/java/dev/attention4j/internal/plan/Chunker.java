package dev.attention4j.internal.plan;

import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Problem;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Halves a problem until each part fits its device: by batch, then by head, then by query. */
final class Chunker {
    private Chunker() {}

    static List<Chunk> split(Problem problem, Target target) {
        if (target.fits(problem)) {
            return List.of(Chunk.all(problem));
        }
        List<Chunk> chunks = new ArrayList<>();
        collect(Chunk.all(problem), target, chunks);
        return List.copyOf(chunks);
    }

    private static void collect(Chunk chunk, Target target, List<Chunk> chunks) {
        Problem problem = chunk.problem();
        if (target.fits(problem)) {
            chunks.add(chunk);
            return;
        }
        List<Chunk> halves = halves(chunk);
        if (halves.isEmpty()) {
            target.requireRoom(problem, "its smallest chunk, at most 64 queries of one head with their keys,");
        }
        halves.forEach(half -> collect(half, target, chunks));
    }

    private static List<Chunk> halves(Chunk chunk) {
        boolean manyKeyHeads = chunk.keyHeads().length() > 1;
        // Every sequence may use every page, so only fewer heads make the pages smaller.
        if (chunk.batches().length() > 1 && !(chunk.whole().storage().pagedKeys() && manyKeyHeads)) {
            return halves(chunk.batches(), 1, chunk::withBatches);
        }
        if (chunk.heads().length() > 1) {
            return halves(chunk.heads(), manyKeyHeads ? chunk.whole().group() : 1, chunk::withHeads);
        }
        return chunk.firstQueries().length() > MaskSummary.BLOCK
                ? halves(chunk.firstQueries(), MaskSummary.BLOCK, chunk::withQueries)
                : List.of();
    }

    private static List<Chunk> halves(Range range, int granule, Function<Range, Chunk> part) {
        long middle = range.from() + Math.ceilDiv(range.length(), granule) / 2 * granule;
        return List.of(part.apply(new Range(range.from(), middle)), part.apply(new Range(middle, range.to())));
    }
}
