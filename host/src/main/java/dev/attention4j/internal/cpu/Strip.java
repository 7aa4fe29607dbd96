package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;

/**
 * The query rows that one line of scores serves, with all that scoring needs to know of them. A worker loads it anew
 * for each block. Its arrays have an element for each lane; spare lanes repeat the last row, and are never stored.
 */
class Strip {
    final CpuCall job;
    final Form form;
    final Rows rows = new Rows();

    /** The queries, times the scale. */
    final Matrix q;

    final int[] head = new int[KERNELS.line()];
    final long[] query = new long[KERNELS.line()];
    final float[] scale = new float[KERNELS.line()];
    final float[] slope = new float[KERNELS.line()];
    final long[] dropoutKey = new long[KERNELS.line()];

    private Sequence sequence;

    Strip(CpuCall job, Form form) {
        this.job = job;
        this.form = form;
        q = form.allocate(job.headSize);
    }

    /** Reads all that belongs to its {@link #rows}. */
    void load(StripStage queries) {
        Problem problem = job.problem();
        Arrays.fill(scale, problem.scale());
        sequence = problem.sequence(rows.batch());
        for (int lane = 0; lane < head.length; lane++) {
            int row = Math.min(lane & (form.width() - 1), count() - 1);
            head[lane] = rows.head(row);
            query[lane] = rows.query(row);
        }
        if (problem.has(Slot.ALIBI_SLOPES)) {
            readPerHead(Slot.ALIBI_SLOPES, slope);
        }
        if (problem.dropout().isOn()) {
            Arrays.setAll(dropoutKey, lane -> problem.dropout().rowKey(rows.batch(), head[lane], query[lane]));
        }
        queries.load(this, problem.tensor(Slot.Q), q);
        form.scale(q, scale);
    }

    /** Returns how many of its rows are in use. */
    int count() {
        return (int) rows.count();
    }

    /** Returns where a lane's query stands among the keys. */
    long position(int lane) {
        return query[lane] + sequence.offset();
    }

    /** Returns the byte offset of a row in a tensor shaped as q or lse. */
    long offset(Tensor tensor, int row) {
        return Elements.offset(tensor, rows.batch(), head[row], sequence.queryStart() + query[row], 0);
    }

    /** Gives each lane its head's element of an input. */
    void readPerHead(Slot slot, float[] lanes) {
        Tensor tensor = job.tensor(slot);
        for (int lane = 0; lane < lanes.length; lane++) {
            lanes[lane] = Elements.get(tensor, rows.batch(), head[lane], 0, 0);
        }
    }
}
