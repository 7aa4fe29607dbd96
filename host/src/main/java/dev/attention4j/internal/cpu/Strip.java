package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;

/**
 * The query rows that one line of scores serves, with all that scoring needs to know of them. A worker loads it anew
 * for each block. Its arrays have an element for each lane; spare lanes repeat the last row, and are never stored.
 */
class Strip {
    final Problem problem;
    final Form form;

    /** The queries, times the scale. */
    final Matrix q;

    final int[] head = new int[KERNELS.line()];
    final long[] query = new long[KERNELS.line()];
    final float[] slope = new float[KERNELS.line()];
    final long[] dropoutKey = new long[KERNELS.line()];

    private final Stage queryStage;
    private Rows rows;

    Strip(Problem problem, Form form) {
        this.problem = problem;
        this.form = form;
        q = form.allocate(problem.headSize());
        queryStage = new Stage(problem.tensor(Slot.Q), 1);
    }

    void load(Rows newRows) {
        rows = newRows;
        for (int lane = 0; lane < head.length; lane++) {
            int row = Math.min(lane % form.width(), count() - 1);
            head[lane] = rows.head(row);
            query[lane] = rows.query(row);
            if (problem.has(Slot.ALIBI_SLOPES)) {
                slope[lane] = Elements.get(problem.tensor(Slot.ALIBI_SLOPES), 0, head[lane], 0, 0);
            }
            if (problem.dropout().isOn()) {
                dropoutKey[lane] = problem.dropout().rowKey(rows.batch(), head[lane], query[lane]);
            }
        }
        if (count() < form.width()) {
            q.clear();
        }
        for (int row = 0; row < count(); row++) {
            queryStage.fetch(0, rows.offset(problem, problem.tensor(Slot.Q), row), 1);
            q.setRow(row, queryStage.fetched(1), 0, problem.scale());
        }
    }

    Rows rows() {
        return rows;
    }

    /** Returns how many of its rows are in use. */
    int count() {
        return (int) rows.count();
    }

    Sequence sequence() {
        return problem.sequence(rows.batch());
    }

    /** Returns where a lane's query stands among the keys. */
    long position(int lane) {
        return query[lane] + sequence().offset();
    }

    /** Returns the shape of its scores against so many keys. */
    Lines lines(float[] values, int keys) {
        return new Lines(values, keys, form.width(), Math.ceilDiv(keys * form.width(), KERNELS.line()));
    }
}
