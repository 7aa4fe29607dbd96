package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;

/** Reads the bias of a strip and a tile into the layout of their scores. One worker's. */
final class BiasStage {
    private final Stage stage;
    private final Transposer transposer = new Transposer();
    private final float[] byKey;

    BiasStage(int tileKeys) {
        stage = new Stage(KERNELS.line(), tileKeys);
        byKey = new float[stage.room().values.length];
    }

    /** Returns the bias, with anything in spare lanes. It lasts until the next call. */
    float[] read(Tensor bias, Strip strip, Tile tile) {
        int keys = tile.k().rows;
        stage.room().reshape(KERNELS.line(), keys, Matrix.pitch(keys));
        for (int row = 0; row < strip.count(); row++) {
            long offset = Elements.offset(bias, strip.rows.batch(), strip.head[row], strip.query[row], tile.from());
            stage.fetch(row, bias, offset, 1);
        }
        Matrix rows = stage.fetched(strip.count());
        transposer.toLanes(rows.values, byKey, strip.form.width(), rows.rowStep);
        return byKey;
    }
}
