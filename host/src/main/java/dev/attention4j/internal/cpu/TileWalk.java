package dev.attention4j.internal.cpu;

import dev.attention4j.Coverage;
import dev.attention4j.DataType;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * The tile iterator of every pass. It reads each tile of K and V once for a whole block of rows, and shows each strip
 * the part that the band and the mask leave it. A tile that no strip sees is never read, nor is a key behind the block's window, whose page may be gone.
 */
final class TileWalk<S extends Strip> {
    private final CpuCall job;
    private final BiConsumer<S, Tile> visitor;
    private final StripVisibility visibility;
    private final KeyStage stage;
    private final Tile whole;
    private final Tile part;

    TileWalk(CpuCall job, DataType keyType, BiConsumer<S, Tile> visitor) {
        this.job = job;
        this.visitor = visitor;
        visibility = new StripVisibility(job);
        stage = new KeyStage(job, keyType);
        whole = new Tile(stage);
        part = new Tile(stage);
    }

    /** Returns whether a block may see any of the keys from {@code from} up to {@code to}. */
    boolean seesAny(Rows block, long from, long to) {
        long first = visibility.firstSeen(block, from);
        long end = visibility.endOfSeen(block, to);
        return first < end && visibility.afterGap(block, first) < end;
    }

    /** Visits, in the order of the keys, what the strips of a block see of those from {@code from} up to {@code to}. */
    void forEach(Rows block, List<S> strips, long from, long to) {
        int blockN = job.tiling().blockN();
        for (long key = visibility.firstSeen(block, from), end = visibility.endOfSeen(block, to); key < end; ) {
            long next = Math.min((key / blockN + 1) * blockN, end);
            visit(block, strips, key, next);
            key = next < end ? visibility.afterGap(block, next) / blockN * blockN : end;
        }
    }

    private void visit(Rows block, List<S> strips, long from, long to) {
        Coverage ofBlock = visibility.coverage(block, from, to);
        if (ofBlock == Coverage.HIDDEN) {
            return;
        }
        stage.read(block, from, to, whole);
        for (int n = 0; n < strips.size(); n++) {
            if (ofBlock == Coverage.FULL) {
                visitor.accept(strips.get(n), whole);
            } else {
                visitPart(strips.get(n));
            }
        }
    }

    private void visitPart(S strip) {
        long end = visibility.endOfSeen(strip.rows, whole.to());
        long from = visibility.trimStart(strip.rows, visibility.firstSeen(strip.rows, whole.from()), end);
        long to = visibility.trimEnd(strip.rows, from, end);
        Coverage coverage = visibility.coverage(strip.rows, from, to);
        if (coverage != Coverage.HIDDEN) {
            int first = (int) (from - whole.from());
            int count = (int) (to - from);
            part.moveTo(
                    from,
                    coverage == Coverage.PARTIAL,
                    whole.k().rows(first, count),
                    whole.v().rows(first, count));
            visitor.accept(strip, part);
        }
    }
}
