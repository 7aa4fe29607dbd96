package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import java.util.Arrays;

/** Moves whole strips between a tensor shaped as q or out and the layout of their form. One worker's. */
final class StripStage {
    private final Tensor tensor;
    private final Stage stage;
    private final Transposer transposer = new Transposer();

    StripStage(Problem problem, Tensor tensor) {
        this.tensor = tensor;
        stage = new Stage(tensor, Form.widest(problem).width());
    }

    /** Reads a strip's rows, and zeros for its spare ones. */
    void load(Strip strip, Matrix target) {
        for (int row = 0; row < strip.count(); row++) {
            stage.fetch(row, strip.offset(tensor, row), 1);
        }
        Matrix rows = stage.fetched(strip.count());
        Arrays.fill(rows.values, rows.at(strip.count(), 0), rows.at(strip.form.width(), 0), 0);
        strip.form.pack(rows, target, transposer);
    }

    void store(Strip strip, Matrix source) {
        Matrix rows = stage.room();
        strip.form.unpack(source, rows, transposer);
        for (int row = 0; row < strip.count(); row++) {
            stage.store(strip.offset(tensor, row), rows, row);
        }
    }
}
