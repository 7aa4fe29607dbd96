package dev.attention4j.internal.cache;

import dev.attention4j.Tensor;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.engine.RowCopy;
import dev.attention4j.internal.engine.Store;
import dev.attention4j.internal.memory.Quantizing;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Writes the rows of a cache's pages, in whatever form the cache keeps them. */
final class PageWriter {
    /** Kernels count a step's elements in ints. */
    private static final long MOST_ELEMENTS = 1 << 30;

    private final CacheShape shape;
    private final Store store;
    private final WorkQueue queue;

    /** Those with a row for each token. */
    private final Set<Slot> slots = EnumSet.of(Slot.K);

    /** Empty between calls; kept, since a step should leave little garbage. */
    private final Map<Slot, Transfer> transfers = new EnumMap<>(Slot.class);

    private long quantizedOnCard;

    PageWriter(CacheShape shape, Store store, WorkQueue queue) {
        this.shape = shape;
        this.store = store;
        this.queue = queue;
        if (!shape.latent()) {
            slots.add(Slot.V);
        }
        if (shape.scales().get(Slot.K_SCALE) instanceof Scales.PerToken) {
            slots.addAll(shape.scales().keySet());
        }
    }

    /**
     * Writes checked tokens to the pages and rows that are listed, as many at a time as a step can have.
     *
     * @param pages those of this layer
     * @param v not read if the cache is latent
     */
    void write(int layer, Problem pages, Tensor k, Tensor v, Tensor rows) {
        long tokens = k.size(0);
        long most = Math.clamp(MOST_ELEMENTS / (k.size(1) * Math.max(k.size(2), v.size(2))), 1, shape.stepTokens());
        if (tokens > most) {
            for (long from = 0; from < tokens; from += most) {
                long to = Math.min(tokens, from + most);
                write(layer, pages, k.slice(0, from, to), v.slice(0, from, to), rows.slice(0, from, to));
            }
        } else if (tokens > 0 && shape.isQuantized() && queue instanceof CardQueue card) {
            scatter(card, pages, k, v, rows);
            quantizedOnCard += k.elements() + (shape.latent() ? 0 : v.elements());
        } else if (tokens > 0) {
            Map<Slot, Tensor> sources = shape.isQuantized() ? quantized(layer, k, v) : Map.of(Slot.K, k, Slot.V, v);
            try {
                slots.forEach(slot -> transfers.put(slot, new Transfer(sources.get(slot), pages.tensor(slot))));
                store.append(transfers, rows);
            } finally {
                transfers.clear();
            }
        }
    }

    /** Does the same with one kernel, and counts nothing. */
    void scatter(CardQueue card, Problem pages, Tensor k, Tensor v, Tensor rows) {
        var keys = new Transfer(k, pages.tensor(Slot.K));
        Optional<Transfer> values =
                shape.latent() ? Optional.empty() : Optional.of(new Transfer(v, pages.tensor(Slot.V)));
        if (shape.isQuantized()) {
            card.scatter(
                    new Quantizing(
                            keys,
                            values,
                            pages.tensor(Slot.K_SCALE),
                            pages.tensor(Slot.V_SCALE),
                            slots.contains(Slot.K_SCALE)),
                    rows);
        } else {
            card.scatter(keys, values.orElse(keys), rows);
        }
    }

    /** Copies rows in every layer. */
    void copy(RowCopy copy) {
        store.copyRows(slots, copy, shape.layers());
    }

    /** Returns the bytes that it has appended without the store's counting them. */
    long uncountedBytes() {
        return quantizedOnCard;
    }

    private Map<Slot, Tensor> quantized(int layer, Tensor k, Tensor v) {
        Scales.Quantized keys =
                shape.scales().get(Slot.K_SCALE).quantize(layer, k, shape.keys().type());
        Scales.Quantized values = shape.latent()
                ? keys
                : shape.scales()
                        .get(Slot.V_SCALE)
                        .quantize(layer, v, shape.keys().type());
        return Map.of(
                Slot.K,
                keys.elements(),
                Slot.V,
                values.elements(),
                Slot.K_SCALE,
                keys.scales(),
                Slot.V_SCALE,
                values.scales());
    }
}
