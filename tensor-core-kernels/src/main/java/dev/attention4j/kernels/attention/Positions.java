package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.Strips;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The query and the key of each score that a thread holds.
 *
 * @param start the tile's first column
 * @param transposed whether rows are keys and columns are queries
 */
public record Positions(List<Query> queries, List<I32> keys, I32 start, boolean transposed) {
    /** A tile whose rows are these queries, and whose columns are keys. */
    public static Positions byQueries(List<Query> queries, I32 firstKey, int keys) {
        return new Positions(queries, Accumulator.columns(firstKey, keys), firstKey, false);
    }

    /** A tile whose rows are these keys, and whose columns are queries of one head. */
    public static Positions byKeys(List<I32> keys, I32 head, I32 firstQuery, int queries) {
        List<Query> columns = Accumulator.columns(firstQuery, queries).stream()
                .map(index -> new Query(head, index))
                .toList();
        return new Positions(columns, keys, firstQuery, true);
    }

    /** Those of {@link Accumulator#slice}. */
    Positions slice(int first) {
        int from = first / 4;
        return transposed
                ? new Positions(queries.subList(from, from + 4), keys, start.plus(first), true)
                : new Positions(queries, keys.subList(from, from + 4), start.plus(first), false);
    }

    /** The place in {@link #queries} of an accumulator's value. */
    public int query(int r, int c) {
        return transposed ? c : r;
    }

    /** The place in {@link #keys} of an accumulator's value. */
    public int key(int r, int c) {
        return transposed ? r : c;
    }

    /** The same positions, with the rows of these strips {@linkplain I32#pinned pinned}. No heads are packed. */
    Positions pinned(Strips strips) {
        I32 first = row(0).pinned();
        List<I32> rows = IntStream.range(0, strips.held())
                .mapToObj(r -> first.plus(strips.offset(r)))
                .toList();
        I32 head = queries.getFirst().head();
        return transposed
                ? new Positions(queries, rows, start, true)
                : new Positions(rows.stream().map(row -> new Query(head, row)).toList(), keys, start, false);
    }

    /** The query or key of an accumulator's row. */
    I32 row(int r) {
        return transposed ? keys.get(r) : queries.get(r).index();
    }
}
