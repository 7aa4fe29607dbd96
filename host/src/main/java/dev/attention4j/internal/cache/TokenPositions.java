package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Options;
import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.VisibleFunction;
import java.util.List;
import java.util.Optional;

/**
 * Where the tokens of a step stand. Engines count them as they lie, from a sequence's first page that is not freed; but a
 * caller's function counts the freed ones too, and a node of a draft tree stands at its depth. A table has the difference, and
 * the tree's mask, for functions to read.
 *
 * <p>A sequence's row has the index of its first node and the number of nodes. Then come three words for all the tokens before
 * the tree, and three for each node: what to add to its index, its {@linkplain DraftTree#ranks rank}, and the end of its
 * subtree's ranks.
 */
@SuppressWarnings("serial") // Its functions are never serialised.
final class TokenPositions {
    private static final int MOST_WORDS = 1 << 24;

    private static final int FIRST_NODE = 0;
    private static final int NODES = 1;
    private static final int HEADER = 2;

    private static final int SHIFT = 0;
    private static final int RANK = 1;
    private static final int END = 2;
    private static final int WORDS = 3;

    private static final VisibleFunction EVERYTHING = (_, _, _, _) -> true;

    private final CacheShape shape;
    private final int[][] rows;

    /** Has no rows if no function is to read them. */
    TokenPositions(CacheShape shape, Options given) {
        this.shape = shape;
        boolean hasFunction = given.score().isPresent() || given.visible().isPresent();
        int count = shape.draftNodes() > 0 || (hasFunction && shape.sliding().isPresent()) ? shape.sequences() : 0;
        int width = HEADER + WORDS * (shape.draftNodes() + 1);
        require(
                (long) count * width <= MOST_WORDS,
                () -> "the positions of a step must fit " + MOST_WORDS + " words, but " + count + " sequences need "
                        + width + " each; use fewer sequences in a step, or smaller draft trees");
        rows = new int[count][width];
    }

    /**
     * Returns the options that mean for the engines' indices what the given ones do for positions.
     *
     * @param slopes those of ALiBi, which under trees become a part of the score function
     */
    Options translate(Options given, Optional<Tensor> slopes) {
        if (shape.draftNodes() == 0) {
            return rows.length > 0 ? atPositions(given) : given;
        }
        Options functions = given;
        if (slopes.isPresent()) {
            float[] slope = slopes.get().toFloatArray();
            ScoreFunction own = given.score().orElse((s, _, _, _, _) -> s);
            functions = functions.withScore((s, b, h, p, j) -> own.apply(s - slope[h] * Math.abs(p - j), b, h, p, j));
        }
        if (given.windowLeft() != Options.NO_LIMIT) {
            // A node lies further from the keys than it stands, so the band is left only to skip tiles.
            int left = (int) Math.min(given.windowLeft(), Integer.MAX_VALUE);
            VisibleFunction own = given.visible().orElse(EVERYTHING);
            functions = functions
                    .withVisible((b, h, p, j) -> p - j <= left && own.test(b, h, p, j))
                    .withWindow((long) left + shape.draftNodes(), given.windowRight());
        }
        return underTrees(atPositions(functions));
    }

    /** Fills the table for a step. */
    void list(List<Ledger.Growth> batch) {
        for (int member = 0; member < Math.min(batch.size(), rows.length); member++) {
            Ledger.Entry entry = batch.get(member).entry();
            DraftTree tree = entry.draft().orElseGet(() -> new DraftTree(entry.freed()));
            int[] row = rows[member];
            row[FIRST_NODE] = (int) (tree.start() - entry.freed());
            row[NODES] = tree.size();
            put(row, DraftTree.ROOT, (int) entry.freed(), 0, Integer.MAX_VALUE);
            int[] depths = tree.depths();
            int[] ranks = tree.ranks();
            int[] sizes = tree.subtreeSizes();
            for (int node = 0; node < tree.size(); node++) {
                put(row, node, (int) entry.freed() + depths[node] - node, ranks[node], ranks[node] + sizes[node]);
            }
        }
    }

    private Options atPositions(Options given) {
        int[][] table = rows;
        Options options = given;
        if (given.score().isPresent()) {
            ScoreFunction own = given.score().get();
            options = options.withScore(
                    (s, b, h, p, j) -> own.apply(s, b, h, position(table, b, p), position(table, b, j)));
        }
        if (given.visible().isPresent()) {
            VisibleFunction own = given.visible().get();
            options = options.withVisible((b, h, p, j) -> own.test(b, h, position(table, b, p), position(table, b, j)));
        }
        return options;
    }

    private Options underTrees(Options given) {
        int[][] table = rows;
        VisibleFunction own = given.visible().orElse(EVERYTHING);
        return given.withVisible((b, h, p, j) -> {
            int rank = word(table, b, p, RANK);
            return word(table, b, j, RANK) <= rank && rank < word(table, b, j, END) && own.test(b, h, p, j);
        });
    }

    private static void put(int[] row, int node, int shift, int rank, int end) {
        int at = HEADER + WORDS * (node + 1);
        row[at + SHIFT] = shift;
        row[at + RANK] = rank;
        row[at + END] = end;
    }

    /** Is compiled into the kernels, like the next. */
    private static int position(int[][] table, int batch, int index) {
        return index + word(table, batch, index, SHIFT);
    }

    private static int word(int[][] table, int batch, int index, int which) {
        int node = Math.min(Math.max(index - table[batch][FIRST_NODE] + 1, 0), table[batch][NODES]);
        return table[batch][HEADER + WORDS * node + which];
    }
}
