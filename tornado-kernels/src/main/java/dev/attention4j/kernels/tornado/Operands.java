package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/** The inputs of attention, which every kernel that computes scores takes in the same order. */
final class Operands {
    final LaunchBlock launch;
    final IntArray lengths;
    final IntArray pages;
    final IntArray summary;
    final FloatArray bias;
    final FloatArray numbers;
    final IntArray integers;
    final ElementArray q;
    final ElementArray k;
    final ElementArray v;

    Operands(
            Spec spec,
            LaunchBlock launch,
            IntArray lengths,
            IntArray pages,
            IntArray summary,
            FloatArray bias,
            FloatArray numbers,
            IntArray integers,
            FloatArray q,
            FloatArray k,
            ShortArray k16,
            ByteArray k8,
            FloatArray v,
            ShortArray v16,
            ByteArray v8) {
        this.launch = launch;
        this.lengths = lengths;
        this.pages = pages;
        this.summary = summary;
        this.bias = bias;
        this.numbers = numbers;
        this.integers = integers;
        this.q = new ElementArray(onlyRead(spec, q));
        this.k = new ElementArray(spec.keyType, onlyRead(spec, k), onlyRead(spec, k16), onlyRead(spec, k8), numbers);
        this.v = new ElementArray(spec.keyType, onlyRead(spec, v), onlyRead(spec, v16), onlyRead(spec, v8), numbers);
    }

    /**
     * Returns the array, through a choice that constants later remove. TornadoVM takes an array that is put straight in a field
     * as written, and never finishes scheduling a task that gets a written array twice, as it would with packed q, k and v.
     */
    static FloatArray onlyRead(Spec spec, FloatArray array) {
        return spec.headSize > 0 ? array : null;
    }

    private static ShortArray onlyRead(Spec spec, ShortArray array) {
        return spec.headSize > 0 ? array : null;
    }

    private static ByteArray onlyRead(Spec spec, ByteArray array) {
        return spec.headSize > 0 ? array : null;
    }
}
