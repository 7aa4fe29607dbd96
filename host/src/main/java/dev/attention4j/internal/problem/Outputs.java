package dev.attention4j.internal.problem;

import dev.attention4j.Gradients;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.BiFunction;

/** The caller's own tensors for some outputs, by their slots. */
public final class Outputs {
    private Outputs() {}

    public static Map<Slot, Tensor> of(Tensor out) {
        return SlotMap.of(Slot.OUT, out);
    }

    public static Map<Slot, Tensor> of(Result result) {
        return SlotMap.of(Slot.OUT, result.out(), Slot.LSE, result.lse());
    }

    public static Map<Slot, Tensor> of(Gradients gradients) {
        Map<Slot, Tensor> tensors = new EnumMap<>(Slot.class);
        gradients.present().forEach(gradient -> tensors.put(Slot.of(gradient), gradients.get(gradient)));
        return tensors;
    }

    public static Map<Slot, Tensor> of(Result result, Gradients gradients) {
        return join(of(result), of(gradients));
    }

    public static Map<Slot, Tensor> join(Map<Slot, Tensor> some, Map<Slot, Tensor> others) {
        if (others.isEmpty()) {
            return some;
        }
        Map<Slot, Tensor> all = new EnumMap<>(others);
        all.putAll(some);
        return all;
    }

    /** Returns an immutable map with a view in the place of each output. */
    public static Map<Slot, Tensor> map(Map<Slot, Tensor> outputs, BiFunction<Slot, Tensor, Tensor> view) {
        return SlotMap.copyOf(outputs, view);
    }

    /** Requires tensors that can be written now, and of which no two share an element. */
    public static void requireWritable(Map<Slot, Tensor> outputs) {
        for (int n = 0; n < Slot.ALL.length; n++) {
            Slot slot = Slot.ALL[n];
            if (outputs.containsKey(slot)) {
                Tensors.requireWritable(slot, outputs.get(slot));
                for (int earlier = 0; earlier < n; earlier++) {
                    requireApart(Slot.ALL[earlier], slot, outputs);
                }
            }
        }
    }

    /** Requires strides that give each element of an output a place of its own. */
    public static void requireDistinct(Slot slot, Tensor output) {
        if (!Segments.hasDistinctElements(output)) {
            throw new IllegalArgumentException("the strides of " + slot + " make its elements overlap");
        }
    }

    private static void requireApart(Slot one, Slot other, Map<Slot, Tensor> outputs) {
        if (outputs.containsKey(one) && Segments.collide(outputs.get(one), outputs.get(other))) {
            throw new IllegalArgumentException(
                    one + " and " + other + " share elements, so one would be lost; give each its own");
        }
    }
}
