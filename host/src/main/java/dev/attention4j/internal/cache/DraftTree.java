package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;

import java.util.Arrays;
import java.util.stream.IntStream;

/** Tokens at the end of a sequence that are alternatives to each other. A node comes after its parent. Immutable. */
final class DraftTree {
    /** The parent of a node that follows the sequence's last token. */
    static final int ROOT = -1;

    private final long start;
    private final int[] parents;

    /** Makes an empty tree after so many tokens, freed ones too. */
    DraftTree(long start) {
        this(start, new int[0]);
    }

    private DraftTree(long start, int[] parents) {
        this.start = start;
        this.parents = parents;
    }

    long start() {
        return start;
    }

    int size() {
        return parents.length;
    }

    /** Returns this tree with more nodes, given their parents. */
    DraftTree with(int[] more) {
        int[] all = IntStream.concat(IntStream.of(parents), IntStream.of(more)).toArray();
        IntStream.range(size(), all.length)
                .forEach(node -> require(
                        all[node] >= ROOT && all[node] < node,
                        () -> "the parent of node " + node + " must be -1 or an earlier node, but is " + all[node]));
        return new DraftTree(start, all);
    }

    /** Returns a node's ancestors and then itself; none for the root. */
    int[] pathTo(int node) {
        return IntStream.iterate(node, n -> n != ROOT, n -> parents[n]).sorted().toArray();
    }

    /** Returns the number of each node's ancestors. */
    int[] depths() {
        int[] depths = new int[size()];
        for (int node = 0; node < size(); node++) {
            depths[node] = parents[node] == ROOT ? 0 : depths[parents[node]] + 1;
        }
        return depths;
    }

    /** Returns the number of each node's descendants, counting itself. */
    int[] subtreeSizes() {
        int[] sizes = new int[size()];
        Arrays.fill(sizes, 1);
        for (int node = size() - 1; node >= 0; node--) {
            if (parents[node] != ROOT) {
                sizes[parents[node]] += sizes[node];
            }
        }
        return sizes;
    }

    /** Returns each node's rank, from 1, in a depth-first walk. So a subtree's ranks are consecutive. */
    int[] ranks() {
        int[] sizes = subtreeSizes();
        int[] ranks = new int[size()];
        int[] nextBelow = new int[size() + 1];
        nextBelow[ROOT + 1] = 1;
        for (int node = 0; node < size(); node++) {
            ranks[node] = nextBelow[parents[node] + 1];
            nextBelow[parents[node] + 1] += sizes[node];
            nextBelow[node + 1] = ranks[node] + 1;
        }
        return ranks;
    }
}
