package dev.attention4j.internal.problem;

import dev.attention4j.Tensor;
import java.util.AbstractMap;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/** An immutable map of a few tensors, in the order of their slots. Every call makes one, so it is small, and shared. */
@SuppressWarnings("EnumOrdinal") // The bits never leave this class.
final class SlotMap extends AbstractMap<Slot, Tensor> {
    /** A bit for each slot that is present. */
    private final long present;

    private final Tensor[] tensors;

    private SlotMap(long present, Tensor... tensors) {
        this.present = present;
        this.tensors = tensors;
    }

    static SlotMap of(Tensor q, Tensor k, Tensor v) {
        return new SlotMap(bit(Slot.Q) | bit(Slot.K) | bit(Slot.V), q, k, v);
    }

    static SlotMap of(Slot slot, Tensor tensor) {
        return new SlotMap(bit(slot), Objects.requireNonNull(tensor));
    }

    /** Takes two slots in their order. */
    static SlotMap of(Slot first, Tensor one, Slot second, Tensor other) {
        return new SlotMap(bit(first) | bit(second), one, other);
    }

    static SlotMap copyOf(Map<Slot, Tensor> map) {
        return map instanceof SlotMap same ? same : copyOf(map, (_, tensor) -> tensor);
    }

    static SlotMap copyOf(Map<Slot, Tensor> map, BiFunction<Slot, Tensor, Tensor> change) {
        long present = 0;
        Tensor[] tensors = new Tensor[map.size()];
        for (Slot slot : Slot.ALL) {
            if (map.containsKey(slot)) {
                tensors[Long.bitCount(present)] = change.apply(slot, Objects.requireNonNull(map.get(slot)));
                present |= bit(slot);
            }
        }
        return new SlotMap(present, tensors);
    }

    /** Returns this map with a tensor added or replaced. */
    SlotMap with(Slot slot, Tensor tensor) {
        Tensor[] changed = new Tensor[Long.bitCount(present | bit(slot))];
        int at = index(slot);
        int after = changed.length - at - 1;
        System.arraycopy(tensors, 0, changed, 0, at);
        System.arraycopy(tensors, tensors.length - after, changed, at + 1, after);
        changed[at] = tensor;
        return new SlotMap(present | bit(slot), changed);
    }

    @Override
    public int size() {
        return tensors.length;
    }

    @Override
    public boolean containsKey(Object key) {
        return key instanceof Slot slot && (present & bit(slot)) != 0;
    }

    @Override
    public Tensor get(Object key) {
        return containsKey(key) ? tensors[index((Slot) key)] : null;
    }

    @Override
    public void forEach(BiConsumer<? super Slot, ? super Tensor> action) {
        int at = 0;
        for (long left = present; left != 0; left &= left - 1) {
            action.accept(Slot.ALL[Long.numberOfTrailingZeros(left)], tensors[at++]);
        }
    }

    @Override
    public Set<Entry<Slot, Tensor>> entrySet() {
        Map<Slot, Tensor> copy = new EnumMap<>(Slot.class);
        forEach(copy::put);
        return Collections.unmodifiableMap(copy).entrySet();
    }

    private int index(Slot slot) {
        return Long.bitCount(present & (bit(slot) - 1));
    }

    private static long bit(Slot slot) {
        return 1L << slot.ordinal();
    }
}
