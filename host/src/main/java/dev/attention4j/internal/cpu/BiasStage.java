package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;

/** Reads the bias of a strip and a tile into the layout of their scores. One worker's. */
final class BiasStage {
    private final Tensor bias;
    private final Stage stage;
    private final Transposer transposer = new Transposer();
    private final float[] byKey;

    BiasStage(Problem problem, int blockN) {
        bias = problem.tensor(Slot.BIAS);
        stage = new Stage(bias, Form.widest(problem).width(), blockN);
        byKey = new float[stage.room().values.length];
    }

    /** Returns the bias, with anything in spare lanes. It lasts until the next call. */
    float[] read(Strip strip, Range keys) {
        for (int row = 0; row < strip.count(); row++) {
            long offset = Elements.offset(bias, strip.rows().batch(), strip.head[row], strip.query[row], keys.from());
            stage.fetchElements(row, offset, (int) keys.length());
        }
        Matrix rows = stage.fetched(strip.count());
        transposer.toLanes(rows.values, byKey, strip.form.width(), rows.rowStep);
        return byKey;
    }
}
