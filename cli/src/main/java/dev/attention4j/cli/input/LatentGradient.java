package dev.attention4j.cli.input;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Transfer;

/** The whole gradient of latent keys: their own, and in their first columns that of the values. */
record LatentGradient(Tensor ofKeys, Tensor ofValues, Tensor sum) {
    private static final long MOST_ELEMENTS = 1 << 20;

    LatentGradient(Tensor ofKeys, Tensor ofValues) {
        this(ofKeys, ofValues, Tensor.allocate(ofKeys.type(), ofKeys.shape()));
    }

    /** Writes the sum, once the two parts are there. */
    void add() {
        int last = sum.rank() - 1;
        sum.copyFrom(ofKeys);
        new Transfer(ofValues, sum.slice(last, 0, ofValues.size(last))).split(MOST_ELEMENTS, piece -> {
            float[] sums = piece.target().toFloatArray();
            float[] terms = piece.source().toFloatArray();
            for (int n = 0; n < sums.length; n++) {
                sums[n] += terms[n];
            }
            piece.target().copyFrom(Tensor.of(sums, piece.target().shape()));
        });
    }
}
