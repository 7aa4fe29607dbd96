package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.internal.base.Recent;
import dev.attention4j.internal.cpu.LoopPlan.Loop;
import dev.attention4j.internal.cpu.Word.Level;
import dev.attention4j.internal.function.Expr;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The generated loops of some expressions, shared by all calls. Like the kernels, they are scalar until the JIT has
 * compiled their vector form, which gives the same bits.
 */
final class ProgramCode {
    private static final Recent<List<Expr>, ProgramCode> KNOWN = new Recent<>(64);

    /** The scores after which it asks for promotion: some hundredths of a second in scalar code. */
    private static final long WORTHWHILE = 1 << 20;

    final LoopPlan plan;

    /** Each form has a loop for each of the plan's, but null for a read. */
    private final ProgramLoop[] scalar;

    private ProgramLoop[] vector;
    private volatile ProgramLoop[] promoted;
    private final AtomicLong scalarScores = new AtomicLong();

    private ProgramCode(List<Expr> roots) {
        plan = new LoopPlan(roots);
        var dialect = new ScalarDialect();
        scalar = plan.loops().stream()
                .map(loop -> loop.isRead() ? null : LoopWriter.generate(dialect, plan, loop))
                .toArray(ProgramLoop[]::new);
    }

    static ProgramCode of(List<Expr> roots) {
        synchronized (KNOWN) {
            ProgramCode code = KNOWN.find(roots).orElseGet(() -> new ProgramCode(roots));
            KNOWN.put(roots, code);
            return code;
        }
    }

    /**
     * Returns the loops with which to compute so many scores. While they are scalar it asks for promotion, and again
     * whenever their work has doubled, since a busy compiler may not get there in time.
     */
    ProgramLoop[] loops(int scores) {
        if (promoted == null && KernelChoice.LANES > 1) {
            long before = scalarScores.getAndAdd(scores) / WORTHWHILE;
            if (Promotion.isSkipped()) {
                promote();
            } else if (Long.highestOneBit(scalarScores.get() / WORTHWHILE) > before) {
                Promotion.want(this);
            }
        }
        ProgramLoop[] loops = promoted;
        return loops != null ? loops : scalar;
    }

    /** Returns a call of each vector loop, on a little data. */
    List<Runnable> exercises() {
        int end = Routine.TURNS * KernelChoice.LANES;
        float[][] registers = new float[plan.levels().size()][end + KERNELS.line()];
        List<ProgramLoop> ofRows = Arrays.asList(scalar);
        return Arrays.stream(vector())
                .filter(loop -> !ofRows.contains(loop))
                .<Runnable>map(loop -> () -> loop.run(registers, end, 0))
                .toList();
    }

    void promote() {
        promoted = vector();
    }

    /** The loops over rows stay scalar: they are one line long. */
    private synchronized ProgramLoop[] vector() {
        if (vector == null) {
            ProgramLoop[] loops = scalar.clone();
            for (int n = 0; n < loops.length; n++) {
                Loop loop = plan.loops().get(n);
                if (!loop.isRead() && loop.level() != Level.ROW) {
                    loops[n] = LoopWriter.generate(new VectorDialect(), plan, loop);
                }
            }
            vector = loops;
        }
        return vector;
    }
}
