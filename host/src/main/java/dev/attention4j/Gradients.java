package dev.attention4j;

import java.util.Collections;
import java.util.EnumMap;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Set;

/** Some gradients, each with the type and shape of its input: what backward returned, or where it is to write. */
public final class Gradients {
    private final EnumMap<Gradient, Tensor> tensors;

    private Gradients(EnumMap<Gradient, Tensor> tensors) {
        this.tensors = tensors;
    }

    public static Gradients none() {
        return new Gradients(new EnumMap<>(Gradient.class));
    }

    public static Gradients of(Tensor dq, Tensor dk, Tensor dv) {
        return none().with(Gradient.Q, dq).with(Gradient.K, dk).with(Gradient.V, dv);
    }

    /** Returns these gradients with one added or replaced. */
    public Gradients with(Gradient which, Tensor tensor) {
        var copy = new EnumMap<>(tensors);
        copy.put(which, Objects.requireNonNull(tensor, "tensor"));
        return new Gradients(copy);
    }

    /**
     * Returns one gradient.
     *
     * @throws NoSuchElementException if it was not asked for
     */
    public Tensor get(Gradient which) {
        Tensor tensor = tensors.get(which);
        if (tensor == null) {
            throw new NoSuchElementException("the gradient of " + which + " was not asked for, only " + present());
        }
        return tensor;
    }

    public Set<Gradient> present() {
        return Collections.unmodifiableSet(tensors.keySet());
    }

    @Override
    public String toString() {
        return tensors.toString();
    }
}
