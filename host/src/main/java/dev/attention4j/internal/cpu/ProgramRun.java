package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;
import static java.lang.Float.floatToRawIntBits;
import static java.lang.Float.intBitsToFloat;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.attention4j.Tensor;
import dev.attention4j.internal.cpu.LoopPlan.Loop;
import dev.attention4j.internal.cpu.Word.Level;
import dev.attention4j.internal.cpu.WordLowering.Supplied;
import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** Evaluates some expressions at the pairs of a strip and a tile. The first replaces the scores. One worker's. */
final class ProgramRun {
    private final CpuCall job;
    private final ProgramCode code;
    private final LoopPlan plan;
    private final Lines scores;
    private final float[][] registers;
    private final int results;

    ProgramRun(CpuCall job, List<Expr> roots, Lines scores) {
        this.job = job;
        this.scores = scores;
        results = roots.size();
        code = ProgramCode.of(roots);
        plan = code.plan;
        registers = new float[plan.levels().size()][];
        Arrays.setAll(
                registers,
                n -> n == LoopPlan.SCORES
                        ? scores.values()
                        : allocate(plan.levels().get(n)));
    }

    /** Turns the products into scores, given their bias if the expressions have one. */
    void run(Strip strip, Tile tile, float[] bias) {
        for (int n = 0; n < plan.inputs().size(); n++) {
            supply(plan.inputs().get(n), strip, tile, bias);
        }
        ProgramLoop[] loops = code.loops(scores.end());
        for (int n = 0; n < loops.length; n++) {
            Loop loop = plan.loops().get(n);
            if (loop.isRead()) {
                read(loop.words().getFirst(), end(loop.level()));
            } else {
                loops[n].run(registers, end(loop.level()), Integer.numberOfTrailingZeros(scores.width()));
            }
        }
    }

    int results() {
        return results;
    }

    /** Returns the last values of an expression, laid out as the scores are. Ints are there as the bits of floats. */
    float[] result(int root) {
        return registers[plan.registerOfRoot(root)];
    }

    /** Those of the keys have a line to spare, since a vector is loaded from any of them on. */
    private float[] allocate(Level level) {
        return new float
                [switch (level) {
                    case UNIFORM, ROW -> KERNELS.line();
                    case COLUMN -> Matrix.pitch(job.tileKeys) + KERNELS.line();
                    case PAIR -> job.tileKeys * KERNELS.line();
                }];
    }

    private int end(Level level) {
        return switch (level) {
            case UNIFORM, ROW -> KERNELS.line();
            case COLUMN -> Matrix.pitch(scores.keys());
            case PAIR -> scores.end();
        };
    }

    private void supply(Supplied input, Strip strip, Tile tile, float[] bias) {
        Expr leaf = input.leaf();
        int register = plan.register(input.word());
        Level level = input.word().level;
        // Where the tile would start were it not trimmed, so that a distance rounds alike for all strips.
        long origin = tile.from() - tile.from() % job.tiling().blockN();
        if (level == Level.PAIR) {
            registers[register] = leaf.equals(Expr.BIAS) ? bias : scores.values();
        } else if (level == Level.COLUMN && leaf.equals(Expr.KEY)) {
            for (int key = 0, first = (int) tile.from(), end = end(level); key < end; key++) {
                registers[register][key] = intBitsToFloat(first + key);
            }
        } else if (level == Level.COLUMN) {
            for (int key = 0, first = (int) (tile.from() - origin), end = end(level); key < end; key++) {
                registers[register][key] = (float) (first + key);
            }
        } else {
            for (int lane = 0; lane < KERNELS.line(); lane++) {
                registers[register][lane] = ofRow(leaf, strip, lane, origin);
            }
        }
    }

    private float ofRow(Expr leaf, Strip strip, int lane, long origin) {
        return switch (leaf.op()) {
            case ARGUMENT ->
                intBitsToFloat(job.problem().scoring().orElseThrow().arguments().get(leaf.number()));
            case BATCH -> intBitsToFloat(strip.rows.batch());
            case HEAD -> intBitsToFloat(strip.head[lane]);
            case POSITION -> intBitsToFloat((int) strip.position(lane));
            case SLOPE -> strip.slope[lane];
            case DISTANCE -> (float) (strip.position(lane) - origin);
            default -> throw new IllegalArgumentException(leaf.op() + " is no leaf of a row");
        };
    }

    private void read(Word word, int end) {
        Tensor tables = job.problem().tensor(word.type == Expr.Type.FLOAT ? Slot.FLOAT_TABLES : Slot.INT_TABLES);
        float[] indices = registers[plan.register(word.operands.getFirst())];
        gather(tables.memory(), tables.origin(), indices, registers[plan.register(word)], end);
    }

    private static void gather(MemorySegment memory, long origin, float[] indices, float[] to, int end) {
        for (int at = 0; at < end; at++) {
            to[at] = memory.get(JAVA_FLOAT_UNALIGNED, origin + (long) floatToRawIntBits(indices[at]) * Float.BYTES);
        }
    }
}
