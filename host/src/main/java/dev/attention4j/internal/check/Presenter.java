package dev.attention4j.internal.check;

import dev.attention4j.Tensor;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.stream.LongStream;

/** Gives made-up tensors the layout, batch axes and strides of their {@link Recipe}. */
record Presenter(Recipe recipe) {
    /** Presents {@code [batch, heads, length, size]}. */
    Tensor queries(Tensor rows) {
        return recipe.packsQueries() ? packed(rows) : strided(batched(arranged(rows)));
    }

    /** Presents {@code [batch, heads, length, 1]} without its last axis. */
    Tensor perQuery(Tensor rows) {
        Tensor presented = queries(rows);
        return presented.select(presented.rank() - 1, 0);
    }

    /** Presents {@code [batch or pages, heads, length, size]}. */
    Tensor keys(Tensor rows) {
        if (recipe.has(Trait.PACKED)) {
            return packed(rows);
        }
        return strided(recipe.has(Trait.PAGED) ? arranged(rows) : batched(arranged(rows)));
    }

    /** Presents {@code [batch or pages, heads, length, 1]} without its last axis. */
    Tensor perKey(Tensor rows) {
        Tensor presented = keys(rows);
        return presented.select(presented.rank() - 1, 0);
    }

    /** Splits axis 0, which counts the sequences or is 1 for all, if the recipe has two batch axes. */
    Tensor batched(Tensor tensor) {
        if (!hasTwoAxes()) {
            return tensor;
        }
        long outer = tensor.size(0) == 1 ? 1 : outerBatch();
        long[] inner = Arrays.copyOfRange(tensor.shape(), 1, tensor.rank());
        return tensor.reshape(prefixed(outer, tensor.size(0) / outer, inner));
    }

    /** Returns the shape of a tensor that is the same along the last batch axis. */
    long[] sharedByLastAxis(long... inner) {
        return hasTwoAxes() ? prefixed(outerBatch(), 1, inner) : inner;
    }

    Tensor strided(Tensor tensor) {
        if (!recipe.has(Trait.STRIDED) || tensor.elements() == 0) {
            return tensor;
        }
        long[] shape = tensor.shape();
        long[] strides = new long[shape.length];
        long step = 2;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            strides[axis] = step;
            step = step * shape[axis] + 1;
        }
        int bytes = tensor.type().bytes();
        int falling = shape.length - 2;
        long origin = 1 + (shape[falling] - 1) * strides[falling] * bytes;
        strides[falling] = -strides[falling];
        Tensor view = Tensor.wrap(tensor.type(), Arena.ofAuto().allocate(step * bytes + 1), origin, shape, strides);
        view.memory().fill((byte) -1);
        view.copyFrom(tensor);
        return view;
    }

    private Tensor arranged(Tensor rows) {
        return (recipe.has(Trait.BSHD) ? rows.transpose(1, 2) : rows).copyAs(rows.type());
    }

    private Tensor packed(Tensor rows) {
        return strided(rows.transpose(1, 2).copyAs(rows.type()).select(0, 0));
    }

    private boolean hasTwoAxes() {
        return recipe.has(Trait.BATCH_AXES) && !recipe.packsQueries();
    }

    private long outerBatch() {
        int batch = recipe.sizes().batch();
        return batch > 2 && batch % 2 == 0 ? batch / 2 : batch;
    }

    private static long[] prefixed(long outer, long inner, long[] rest) {
        return LongStream.concat(LongStream.of(outer, inner), LongStream.of(rest))
                .toArray();
    }
}
