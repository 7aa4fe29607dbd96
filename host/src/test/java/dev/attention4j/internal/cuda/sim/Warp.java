package dev.attention4j.internal.cuda.sim;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.function.IntUnaryOperator;

/** Thirty-two lanes in lockstep. A register is 32 neighbouring elements of an array, and a predicate one int. */
final class Warp {
    static final int LANES = 32;
    static final int ALL = -1;

    final Block block;
    final int number;
    final int[] words;
    final long[] longs;
    final int[] predicates;

    /** The asynchronous copies that have not landed: the closed groups, oldest first, and the open one. */
    final Deque<List<Runnable>> copyGroups = new ArrayDeque<>();

    final List<Runnable> openCopies = new ArrayList<>();

    /** The lanes that take part in the current instruction. */
    int active;

    int next;
    boolean atBarrier;
    boolean finished;
    private boolean stalled;

    Warp(Block block, int number, int wordCount, int longCount, int predicateCount) {
        this.block = block;
        this.number = number;
        this.words = new int[wordCount * LANES];
        this.longs = new long[longCount * LANES];
        this.predicates = new int[predicateCount];
    }

    void restart() {
        next = 0;
        finished = false;
        copyGroups.clear();
        openCopies.clear();
    }

    /** Lets the other warps run, and then tries the current instruction again. */
    void stall() {
        next--;
        stalled = true;
    }

    /** Runs until the warp must wait or has finished, and returns whether it got any further. */
    boolean run(Program program) {
        int executed = 0;
        for (stalled = false; !finished && !atBarrier && !stalled; executed++) {
            Program.Step step = program.step(next++);
            active = step.guard() == Program.UNGUARDED ? ALL : predicates[step.guard()] ^ (step.negated() ? ALL : 0);
            try {
                step.action().run(this);
            } catch (IllegalStateException e) {
                String where = program.kernel().name() + ", block " + block.number() + ", warp " + number;
                throw new AssertionError(where + ", " + step.text() + ": " + e.getMessage(), e);
            }
        }
        return executed > (stalled ? 1 : 0);
    }

    boolean isActive(int lane) {
        return (active >>> lane & 1) != 0;
    }

    float real(int index) {
        return Float.intBitsToFloat(words[index]);
    }

    void setWords(int register, IntUnaryOperator ofLane) {
        for (int lane = 0; lane < LANES; lane++) {
            words[register + lane] = ofLane.applyAsInt(lane);
        }
    }

    void setLongs(int register, IntToLongFunction ofLane) {
        for (int lane = 0; lane < LANES; lane++) {
            longs[register + lane] = ofLane.applyAsLong(lane);
        }
    }
}
