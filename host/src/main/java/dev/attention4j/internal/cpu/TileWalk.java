package dev.attention4j.internal.cpu;

import dev.attention4j.Coverage;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * The tile iterator of every pass. It reads each tile of K and V once for a whole block of rows, and shows each strip
 * the part that the band and the mask leave it. A tile that no strip sees is never read.
 */
final class TileWalk {
    private final Problem problem;
    private final int blockN;
    private final StripVisibility visibility;
    private final Stage keyStage;
    private final Stage valueStage;

    TileWalk(Problem problem, int blockN) {
        this.problem = problem;
        this.blockN = blockN;
        visibility = new StripVisibility(problem);
        keyStage = new Stage(problem.tensor(Slot.K), blockN);
        valueStage = new Stage(problem.tensor(Slot.V), blockN);
    }

    /** Returns those of the keys that the band leaves to a block. */
    Range seenBy(Rows block, Range keys) {
        return visibility.seenBy(block, keys);
    }

    /** Visits, in the order of the keys, what the strips of a block see within a range. */
    <S extends Strip> void forEach(Rows block, List<S> strips, Range within, BiConsumer<S, Tile> visitor) {
        Range seen = seenBy(block, within);
        for (long from = seen.from(); from < seen.to(); ) {
            long to = Math.min((from / blockN + 1) * blockN, seen.to());
            visit(block, strips, new Range(from, to), visitor);
            from = to;
        }
    }

    private <S extends Strip> void visit(Rows block, List<S> strips, Range keys, BiConsumer<S, Tile> visitor) {
        Coverage ofBlock = visibility.coverage(block, keys);
        if (ofBlock == Coverage.HIDDEN) {
            return;
        }
        Matrix k = read(keyStage, problem.tensor(Slot.K), block, keys);
        Matrix v = read(valueStage, problem.tensor(Slot.V), block, keys);
        Tile whole = new Tile(keys, false, k, v);
        for (int n = 0; n < strips.size(); n++) {
            S strip = strips.get(n);
            if (ofBlock == Coverage.FULL) {
                visitor.accept(strip, whole);
            } else {
                visitPart(strip, whole, visitor);
            }
        }
    }

    private <S extends Strip> void visitPart(S strip, Tile whole, BiConsumer<S, Tile> visitor) {
        Range keys = visibility.trim(strip.rows(), visibility.seenBy(strip.rows(), whole.keys()));
        Coverage coverage = visibility.coverage(strip.rows(), keys);
        if (coverage != Coverage.HIDDEN) {
            int first = (int) (keys.from() - whole.keys().from());
            int count = (int) keys.length();
            boolean partial = coverage == Coverage.PARTIAL;
            visitor.accept(
                    strip,
                    new Tile(
                            keys,
                            partial,
                            whole.k().rows(first, count),
                            whole.v().rows(first, count)));
        }
    }

    /** Reads the keys in runs that end with their pages. */
    private Matrix read(Stage stage, Tensor tensor, Rows block, Range keys) {
        int keyHead = block.firstHead() / problem.group();
        long page = problem.storage().pagedKeys() ? problem.pageSize() : Long.MAX_VALUE;
        for (long key = keys.from(); key < keys.to(); ) {
            int run = (int) Math.min(keys.to() - key, page - key % page);
            stage.fetch((int) (key - keys.from()), problem.keyRow(tensor, block.batch(), keyHead, key), run);
            key += run;
        }
        return stage.fetched((int) keys.length());
    }
}
