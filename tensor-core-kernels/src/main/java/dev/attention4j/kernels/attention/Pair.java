package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.ScoreCode.Dependence;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Value;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * A query and a key, as a {@link ScoreCode} sees them.
 *
 * @param cell where the thread holds their score, if it does
 */
public record Pair(Pairs tile, Query query, I32 key, Optional<Pair.Cell> cell) {
    /** A value of an accumulator. Its diagonal is its row's distance from the thread's first, less its column's. */
    public record Cell(int r, int c, int diagonal) {}

    /** Before the scale. */
    public F32 product() {
        return tile.product(cell.orElseThrow());
    }

    public F32 bias() {
        return tile.bias(cell.orElseThrow());
    }

    public F32 slope() {
        Element type = variant().extras().get(Operand.ALIBI_SLOPES);
        return type.load(Operand.ALIBI_SLOPES.at(batch(), query.head()));
    }

    public I32 batch() {
        return tile.sequence().batch();
    }

    public I32 position() {
        return query.index().plus(tile.sequence().offset());
    }

    /** The position less the key. Counted from a nearby pair, it takes one addition, and is exact where it is short. */
    public F32 distance() {
        return cell.map(tile::distance).orElseGet(this::ownDistance);
    }

    public Variant variant() {
        return tile.sequence().variant();
    }

    /** Returns a part of a program, which is computed only once for all of the thread's pairs that agree on it. */
    public Value once(Object part, Dependence dependence, Function<Pair, Value> code) {
        return tile.remembered(part, likeness(dependence), () -> code.apply(this));
    }

    /** The same for a costly part. If it follows the diagonals, each lane computes it for others too. */
    public Value onceInWarp(Object part, Dependence dependence, Function<Pair, Value> code) {
        return followsDiagonal(dependence)
                ? once(
                        part,
                        dependence,
                        _ -> tile.fromWindow(cell.orElseThrow(), other -> other.once(part, dependence, code)))
                : once(part, dependence, code);
    }

    F32 ownDistance() {
        return position().minus(key).toFloat().plus(tile.sequence().offsetRest());
    }

    /** What two pairs have in common if they agree on a value. */
    private Object likeness(Dependence dependence) {
        boolean byQuery =
                dependence.position() || (dependence.head() && variant().packedHeads() > 1);
        if (dependence.score() || (byQuery && dependence.key())) {
            return followsDiagonal(dependence) ? (Object) cell.orElseThrow().diagonal : List.of(query, key);
        }
        return byQuery ? query : dependence.key() ? key : tile;
    }

    private boolean followsDiagonal(Dependence dependence) {
        return dependence.diagonal() && cell.isPresent() && variant().packedHeads() == 1;
    }
}
