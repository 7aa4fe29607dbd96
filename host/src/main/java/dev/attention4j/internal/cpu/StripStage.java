package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import java.util.Arrays;

/** Moves whole strips between tensors shaped as q or out and the layout of their form. One worker's. */
final class StripStage {
    private final int columns;
    private final Transposer transposer = new Transposer();
    private Stage stage;

    StripStage(int columns) {
        this.columns = columns;
        stage = new Stage(Form.NARROW.width(), columns);
    }

    /** Reads a strip's rows, and zeros for its spare ones. */
    void load(Strip strip, Tensor tensor, Matrix target) {
        makeRoom(strip.form);
        for (int row = 0; row < strip.count(); row++) {
            stage.fetch(row, tensor, strip.offset(tensor, row), 1);
        }
        Matrix rows = stage.fetched(strip.count());
        Arrays.fill(rows.values, rows.at(strip.count(), 0), rows.at(strip.form.width(), 0), 0);
        strip.form.pack(rows, target, transposer);
    }

    void store(Strip strip, Matrix source, Tensor tensor) {
        makeRoom(strip.form);
        strip.form.unpack(source, stage.room(), transposer);
        storeAgain(strip, tensor);
    }

    /** Writes what was last stored to another tensor too. */
    void storeAgain(Strip strip, Tensor tensor) {
        for (int row = 0; row < strip.count(); row++) {
            stage.store(stage.room(), row, tensor, strip.offset(tensor, row));
        }
    }

    private void makeRoom(Form form) {
        if (stage.room().rows < form.width()) {
            stage = new Stage(form.width(), columns);
        }
    }
}
