package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Float8;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** What the elements of a cache's 8-bit keys, or of its values, are multiples of. */
public sealed interface Scales {
    /** New tokens in 8 bits, and the scale of each row: {@code [tokens,heads,size]} and {@code [tokens,heads,1]}. */
    record Quantized(Tensor elements, Tensor scales) {}

    /** Returns the scales of pages, which are given as a placeholder; or a placeholder, if appending writes them. */
    Tensor ofPages(Tensor pages);

    /** Returns the scale of a row that is being appended. */
    float ofRow(int layer, int head, DataType type, float[] elements, int from, int to);

    /** Rounds tokens to the nearest multiples of their scales, on the host. What is beyond the range saturates. */
    default Quantized quantize(int layer, Tensor tokens, DataType type) {
        float[] elements = tokens.toFloatArray();
        int heads = (int) tokens.size(1);
        int size = (int) tokens.size(2);
        float[] scales = new float[elements.length / size];
        byte[] codes = new byte[elements.length];
        Tensor quantized = Tensor.wrap(type, MemorySegment.ofArray(codes), tokens.shape());
        for (int row = 0; row < scales.length; row++) {
            scales[row] = ofRow(layer, row % heads, type, elements, row * size, (row + 1) * size);
            for (int n = row * size; n < (row + 1) * size; n++) {
                Elements.put(type, quantized.memory(), n, elements[n] / scales[row]);
            }
        }
        return new Quantized(quantized, Tensor.of(scales, tokens.size(0), heads, 1));
    }

    /** Each head of each token has the scale under which its largest finite element is the type's largest. */
    record PerToken() implements Scales {
        @Override
        public Tensor ofPages(Tensor pages) {
            return Tensor.placeholder(DataType.FLOAT32, pages.size(0), pages.size(1), pages.size(2), 1);
        }

        @Override
        public float ofRow(int layer, int head, DataType type, float[] elements, int from, int to) {
            float top = 0;
            for (int n = from; n < to; n++) {
                top = Float.isFinite(elements[n]) ? Math.max(top, Math.abs(elements[n])) : top;
            }
            return Math.max(top / (type == DataType.INT8 ? Byte.MAX_VALUE : Float8.LARGEST), Float.MIN_NORMAL);
        }
    }

    /** The caller's scales, {@code [layers|1, heads|1]}. */
    record Fixed(Tensor given) implements Scales {
        /** Checks and copies the caller's tensor. */
        public static Fixed of(Slot slot, Tensor given, int layers, int heads) {
            require(
                    given.type() == DataType.FLOAT32 && Checks.broadcasts(given, new long[] {layers, heads}),
                    () -> slot + " must be f32 and broadcast to [" + layers + ", " + heads
                            + "], the layers and key heads, but is " + given);
            Tensors.requireUsable(slot, given);
            float[] scales = given.toFloatArray();
            for (float scale : scales) {
                require(
                        scale >= Float.MIN_NORMAL && Float.isFinite(scale),
                        () -> slot + " must be positive and finite, but holds " + scale);
            }
            long columns = given.rank() == 0 ? 1 : given.size(given.rank() - 1);
            return new Fixed(Tensor.of(scales, scales.length / columns, columns));
        }

        /** Layers that differ have their scales repeated for each page, so that they are sliced as their pages are. */
        @Override
        public Tensor ofPages(Tensor pages) {
            long repeats = given.size(0) == 1 ? 1 : pages.size(0) / given.size(0);
            return given.insertAxis(1)
                    .broadcastTo(given.size(0), repeats, given.size(1))
                    .copyAs(DataType.FLOAT32)
                    .reshape(given.size(0) * repeats, given.size(1), 1, 1);
        }

        @Override
        public float ofRow(int layer, int head, DataType type, float[] elements, int from, int to) {
            return given.get(layer % given.size(0), head % given.size(1));
        }

        public boolean isSameAs(Fixed other) {
            return Tensors.areAlike(given, other.given)
                    && Arrays.equals(given.toFloatArray(), other.given.toFloatArray());
        }
    }
}
