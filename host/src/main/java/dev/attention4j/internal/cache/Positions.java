package dev.attention4j.internal.cache;

import dev.attention4j.Options;
import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.VisibleFunction;
import dev.attention4j.internal.function.Substitution;
import java.util.ArrayList;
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
final class Positions {
    private static final int FIRST_NODE = 0;
    private static final int NODES = 1;
    private static final int HEADER = 2;

    private static final int SHIFT = 0;
    private static final int RANK = 1;
    private static final int END = 2;
    private static final int WORDS = 3;

    private final CacheShape shape;
    private final int[][] rows;

    Positions(CacheShape shape) {
        this.shape = shape;
        rows = new int[shape.sequences()][HEADER + WORDS * (shape.draftNodes() + 1)];
    }

    /**
     * Returns the options that mean for the engines' indices what the given ones do for positions.
     *
     * @param slopes those of ALiBi, which under trees become a part of the score function
     */
    Options translate(Options given, Optional<Tensor> slopes) {
        boolean trees = shape.draftNodes() > 0;
        if (!trees && shape.sliding().isEmpty()) {
            return given;
        }
        int[][] table = rows;
        List<ScoreFunction> scores = new ArrayList<>(given.score().stream().toList());
        List<VisibleFunction> masks = new ArrayList<>(given.visible().stream().toList());
        VisibleFunction ofIndices = (_, _, _, _) -> true;
        Options options = given;
        if (trees) {
            ofIndices = (b, _, p, j) -> word(table, b, j, RANK) <= word(table, b, p, RANK)
                    && word(table, b, p, RANK) < word(table, b, j, END);
            slopes.map(Tensor::toFloatArray)
                    .ifPresent(slope -> scores.addFirst((s, _, h, p, j) -> s - slope[h] * Math.abs(p - j)));
        }
        if (trees && given.windowLeft() != Options.NO_LIMIT) {
            // A node lies further from the keys than it stands, so the band only skips tiles.
            int left = (int) Math.min(given.windowLeft(), Integer.MAX_VALUE);
            masks.addFirst((_, _, p, j) -> p - j <= left);
            options = options.withWindow((long) left + shape.draftNodes(), given.windowRight());
        }
        ScoreFunction position = (_, b, _, p, _) -> p + word(table, b, p, SHIFT);
        options = scores.isEmpty() ? options : options.withScore(Substitution.score(scores, position));
        return trees || !masks.isEmpty()
                ? options.withVisible(Substitution.visible(ofIndices, masks, position))
                : options;
    }

    /** Fills the table for a step. */
    void list(List<Ledger.Growth> batch) {
        for (int member = 0; member < batch.size(); member++) {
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

    private static void put(int[] row, int node, int shift, int rank, int end) {
        int at = HEADER + WORDS * (node + 1);
        row[at + SHIFT] = shift;
        row[at + RANK] = rank;
        row[at + END] = end;
    }

    /** Is compiled into the kernels. */
    private static int word(int[][] table, int batch, int index, int which) {
        int node = Math.min(Math.max(index - table[batch][FIRST_NODE] + 1, 0), table[batch][NODES]);
        return table[batch][HEADER + WORDS * node + which];
    }
}
