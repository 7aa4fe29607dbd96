package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import java.util.Arrays;

/**
 * A strip with what backward needs of its rows. Dout and delta are divided by each row's sum once, here, so that the
 * weights of a tile never have to be.
 */
final class BackwardStrip extends Strip {
    final Matrix dout;

    /** The sum that becomes dq when it is multiplied by the scale. */
    final Matrix dq;

    final float[] shift = new float[KERNELS.line()];
    final float[] delta = new float[KERNELS.line()];

    private final Upstream upstream;
    private final Transposer transposer;
    private final Matrix qByRow;
    private final Matrix doutByRow;

    BackwardStrip(CpuCall job, Form form, Upstream upstream, Transposer transposer) {
        super(job, form);
        this.upstream = upstream;
        this.transposer = transposer;
        dout = form.allocate(job.valueSize);
        dq = form.allocate(job.headSize);
        qByRow = Matrix.padded(form.width(), job.headSize);
        doutByRow = Matrix.padded(form.width(), job.valueSize);
    }

    @Override
    void load(StripStage queries) {
        super.load(queries);
        dq.clear();
        Arrays.fill(shift, Float.POSITIVE_INFINITY);
        for (int row = 0; row < count(); row++) {
            Upstream.Row given = upstream.read(rows, row);
            doutByRow.setRow(row, given.dout(), 0, given.inverseSum());
            for (int lane = row; lane < shift.length; lane += form.width()) {
                shift[lane] = given.shift();
                delta[lane] = given.delta() * given.inverseSum();
            }
        }
        form.unpack(q, qByRow, transposer);
        form.pack(doutByRow, dout, transposer);
    }

    /** Returns the rows in use of {@link #q}, in row-major order. */
    Matrix qByRow() {
        return qByRow.rows(0, count());
    }

    /** Returns the rows in use of {@link #dout}, in row-major order. */
    Matrix doutByRow() {
        return doutByRow.rows(0, count());
    }
}
