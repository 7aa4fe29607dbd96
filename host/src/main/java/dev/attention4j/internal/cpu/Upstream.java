package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Slot;

/** Reads what backward starts from, a row at a time: dout and dlse, and forward's results or the total. One worker's. */
final class Upstream {
    /**
     * One query's row. A weight is {@code exp(score - shift) · inverseSum}.
     *
     * @param dout a matrix of one row, which lasts until the next read
     * @param delta the dot product of dout and out, less dlse
     */
    record Row(Matrix dout, float shift, float inverseSum, float delta) {}

    private final CpuCall job;
    private final Stage doutStage;
    private final Stage outStage;
    private final boolean hasTotal;
    private final Slot out;

    Upstream(CpuCall job) {
        this.job = job;
        doutStage = new Stage(1, job.valueSize);
        outStage = new Stage(1, job.valueSize);
        hasTotal = job.has(Slot.TOTAL_LSE);
        out = hasTotal ? Slot.TOTAL_OUT : job.has(Slot.UNROUNDED) ? Slot.UNROUNDED : Slot.OUT;
    }

    Row read(Rows rows, int row) {
        Matrix dout = fetch(doutStage, Slot.DOUT, rows, row);
        Matrix values = fetch(outStage, out, rows, row);
        double delta = job.has(Slot.DLSE) ? -number(Slot.DLSE, rows, row, 0) : 0;
        for (int d = 0; d < dout.columns; d++) {
            delta += (double) dout.values[d] * values.values[d];
        }
        // The total's lse serves as the maximum of a row whose sum is 1.
        float max = number(hasTotal ? Slot.TOTAL_LSE : Slot.STATISTICS, rows, row, 0);
        float sum = hasTotal ? (max == Float.NEGATIVE_INFINITY ? 0 : 1) : number(Slot.STATISTICS, rows, row, 1);
        return new Row(dout, StripSoftmax.shift(max), StripSoftmax.inverse(sum), (float) delta);
    }

    private Matrix fetch(Stage stage, Slot slot, Rows rows, int row) {
        Tensor tensor = job.tensor(slot);
        stage.fetch(0, tensor, rows.offset(job.problem(), tensor, row), 1);
        return stage.fetched(1);
    }

    private float number(Slot slot, Rows rows, int row, int column) {
        Tensor tensor = job.tensor(slot);
        long at = rows.offset(job.problem(), tensor, row) + (long) column * Float.BYTES;
        return Elements.get(tensor.type(), tensor.memory(), at);
    }
}
