package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The inputs of attention, which every kernel that computes scores takes in the same order. */
final class Operands {
    final LaunchBlock launch;
    final IntArray pages;
    final IntArray summary;
    final FloatArray bias;
    final FloatArray numbers;
    final ElementArray q;
    final ElementArray k;
    final ElementArray v;

    Operands(
            Spec spec,
            LaunchBlock launch,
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
        this.q = new ElementArray(q);
        this.k = new ElementArray(spec.keyType, k, k16, numbers);
        this.v = new ElementArray(spec.keyType, v, v16, numbers);
    }
}
