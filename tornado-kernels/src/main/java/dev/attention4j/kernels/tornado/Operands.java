package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The inputs of attention, which every kernel that computes scores takes in the same order. */
final class Operands {
    final Launch launch;
    final IntArray pages;
    final IntArray summary;
    final FloatArray bias;
    final FloatArray numbers;
    final Elements q;
    final Elements k;
    final Elements v;

    Operands(
            Spec spec,
            Launch launch,
            IntArray pages,
            IntArray summary,
            FloatArray bias,
            FloatArray numbers,
            FloatArray q,
            FloatArray k,
            ShortArray k16,
            FloatArray v,
            ShortArray v16) {
        this.launch = launch;
        this.pages = pages;
        this.summary = summary;
        this.bias = bias;
        this.numbers = numbers;
        this.q = new Elements(q);
        this.k = new Elements(spec.keyType, k, k16, numbers);
        this.v = new Elements(spec.keyType, v, v16, numbers);
    }
}
