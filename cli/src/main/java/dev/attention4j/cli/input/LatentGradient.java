package dev.attention4j.cli.input;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Copier;

/** The whole gradient of latent keys: their own, and in their first columns that of the values. */
record LatentGradient(Tensor ofKeys, Tensor ofValues, Tensor sum) {
    LatentGradient(Tensor ofKeys, Tensor ofValues) {
        this(ofKeys, ofValues, Tensor.allocate(ofKeys.type(), ofKeys.shape()));
    }

    /** Writes the sum, once the two parts are there. */
    void add() {
        int last = sum.rank() - 1;
        sum.copyFrom(ofKeys);
        Copier.add(ofValues, sum.slice(last, 0, ofValues.size(last)));
    }
}
