package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;

/** The float32 sums of dk or dv for the keys that one task owns. */
final class KeySums {
    private final Problem problem;
    private final Tensor target;
    private final Stage stage;
    private final Matrix sums;
    private Range owned = new Range(0, 0);

    KeySums(CpuCall job, Gradient gradient, int mostKeys) {
        problem = job.problem();
        target = job.tensor(Slot.of(gradient));
        stage = new Stage(1, (int) target.size(3));
        sums = Matrix.padded(mostKeys, (int) target.size(3));
    }

    void start(Range keys) {
        owned = keys;
        Arrays.fill(sums.values, 0, sums.at((int) keys.length(), 0), 0);
    }

    /** Adds to each of a tile's keys its weighted sum of a strip's rows. */
    void add(Tile tile, Lines weights, Matrix rows) {
        Matrix part = sums.rows((int) (tile.from() - owned.from()), weights.keys());
        KERNELS.multiplyAdd(weights.byKey().firstColumns(rows.rows), rows, part);
    }

    void store(int batch, int keyHead) {
        for (int key = 0; key < owned.length(); key++) {
            stage.store(sums, key, target, problem.keyRow(target, batch, keyHead, owned.from() + key));
        }
    }
}
