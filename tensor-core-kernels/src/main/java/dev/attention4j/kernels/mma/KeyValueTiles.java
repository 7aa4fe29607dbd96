package dev.attention4j.kernels.mma;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.TileIterator.Step;
import dev.attention4j.kernels.attention.TileRing;
import dev.attention4j.kernels.attention.TileRing.Stream;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.OperandTile;
import dev.attention4j.kernels.tile.RowFactors;
import dev.attention4j.kernels.tile.Side;
import dev.attention4j.kernels.tile.Slice;
import dev.attention4j.kernels.tile.Strips;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * The keys and values that pass through {@link Forward}, and its two products with them. Latent values are read from
 * the tile of keys. The scales of 8-bit rows lie after their tile, and multiply the scores and the weights.
 */
final class KeyValueTiles {
    private final Forward recipe;
    private final Ptx ptx;
    private final Variant variant;
    private final int keys;
    private final Slice slice;
    private final Sharing sharing;
    private final Shared pool;
    private final TileRing ring;

    /** The tile that was awaited last. */
    private OperandTile current;

    /** Starts to fill shared memory from {@code origin} on. */
    KeyValueTiles(Forward recipe, QueryTile queries, TileIterator walk, Shared origin) {
        this.recipe = recipe;
        ptx = origin.base().ptx();
        variant = recipe.variant();
        keys = recipe.tiles().keys();
        slice = recipe.slice();
        sharing = recipe.sharing();
        pool = origin;
        List<Stream> streams = new ArrayList<>();
        keySlices(recipe).forEach(columns -> streams.add(Stream.ofKeys(Operand.K, queries, keys, columns)));
        streams.add(scaled(streams.removeLast(), Operand.K_SCALE, queries));
        Stream values = isLatent(recipe) ? streams.removeLast() : Stream.ofKeys(Operand.V, queries, keys, slice);
        streams.add(scaled(values, Operand.V_SCALE, queries));
        ring = new TileRing(
                origin.plus(sharing.sharedBytes()), walk, recipe.tiles().stages(), recipe.cramped(), streams);
    }

    static int sharedBytes(Forward recipe) {
        Variant variant = recipe.variant();
        int keys = recipe.tiles().keys();
        int scales = variant.has(Operand.K_SCALE) ? RowFactors.bytes(keys) : 0;
        int k = scales
                + variant.format(Operand.K)
                        .bytes(keys, keySlices(recipe).getFirst().columns());
        int v = scales
                + (isLatent(recipe)
                        ? 0
                        : variant.format(Operand.V).bytes(keys, recipe.slice().columns()));
        return recipe.sharing().sharedBytes()
                + (recipe.cramped() ? Math.max(k, v) : recipe.tiles().stages() * (k + v));
    }

    /** Waits for the copies that were started before these. */
    void awaitEarlierCopies() {
        ring.await();
    }

    /** Runs the body, which calls the three methods below in their order, for each tile. */
    void forEach(Consumer<Step> body) {
        ring.forEach(body);
    }

    /** Waits for the keys, and returns Q·Kᵀ. */
    Accumulator scores(Side queries, Strips strips) {
        var own = new Accumulator(strips, keys / sharing.warps());
        for (Slice columns : keySlices(recipe)) {
            current = new OperandTile(variant.format(Operand.K), ring.next(), keys, columns.columns());
            current.addTransposedProduct(own, queries.fromDepth(columns.first()), sharing.first(ptx, keys), false);
        }
        Accumulator scores = sharing.pooled(own, pool);
        applyScales(scores, 0);
        return scores;
    }

    void awaitValues() {
        if (!isLatent(recipe)) {
            current = new OperandTile(variant.format(Operand.V), ring.next(), keys, slice.columns());
        }
    }

    /** Adds P·V. The columns of 8-bit values come out deinterleaved. */
    void addValues(Accumulator output, Accumulator weights) {
        applyScales(weights, isLatent(recipe) ? RowFactors.bytes(keys) : 0);
        Side left = variant.isQuantized()
                ? Side.split(weights, variant.format(Operand.Q).pieces())
                : current.asLeftSide(weights);
        current.addProduct(output, left, isLatent(recipe) ? slice.first() : 0, sharing.first(ptx, slice.columns()));
    }

    private void applyScales(Accumulator values, int offset) {
        if (variant.has(Operand.K_SCALE)) {
            new RowFactors(current.end().plus(offset), keys).scaleColumns(values);
        }
    }

    private Stream scaled(Stream stream, Operand scales, QueryTile queries) {
        return variant.has(scales) ? stream.withScales(scales, queries, keys) : stream;
    }

    private static List<Slice> keySlices(Forward recipe) {
        int columns = recipe.variant().headSize();
        return recipe.cramped() ? Slice.cover(columns) : List.of(new Slice(0, columns));
    }

    private static boolean isLatent(Forward recipe) {
        return recipe.variant().has(Feature.LATENT) && !recipe.cramped();
    }
}
