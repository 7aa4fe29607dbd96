package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;

/** Reads what backward starts from, a row at a time: dout, and forward's output and statistics. One worker's. */
final class Upstream {
    /**
     * One query's row. A weight is {@code exp(score - shift) · inverseSum}.
     *
     * @param dout a matrix of one row, which lasts until the next read
     * @param delta the dot product of dout and out
     */
    record Row(Matrix dout, float shift, float inverseSum, float delta) {}

    private final CpuCall job;
    private final Problem problem;
    private final Stage doutStage;
    private final Stage outStage;

    Upstream(CpuCall job) {
        this.job = job;
        problem = job.problem();
        doutStage = new Stage(problem.tensor(Slot.DOUT), 1);
        outStage = new Stage(job.output(Slot.OUT), 1);
    }

    Row read(Rows rows, int row) {
        doutStage.fetch(0, rows.offset(problem, problem.tensor(Slot.DOUT), row), 1);
        outStage.fetch(0, rows.offset(problem, job.output(Slot.OUT), row), 1);
        Matrix dout = doutStage.fetched(1);
        Matrix out = outStage.fetched(1);
        double delta = 0;
        for (int d = 0; d < dout.columns; d++) {
            delta += (double) dout.values[d] * out.values[d];
        }
        Tensor statistics = job.statistics();
        long at = rows.offset(problem, statistics, row);
        float max = Elements.get(statistics.type(), statistics.memory(), at);
        float sum = Elements.get(statistics.type(), statistics.memory(), at + Float.BYTES);
        return new Row(dout, StripSoftmax.shift(max), StripSoftmax.inverse(sum), (float) delta);
    }
}
