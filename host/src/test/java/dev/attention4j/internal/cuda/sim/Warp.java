package dev.attention4j.internal.cuda.sim;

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

    final Clock clock = new Clock();
    final Backlog copies = new Backlog();
    final Backlog stores = new Backlog();
    final Backlog products = new Backlog();

    /** Whether it has written matrices to shared memory that Hopper's copy engine and tensor cores may not see yet. */
    boolean owesProxyFence;

    /** The phase of a named barrier in which it has arrived, or -1. */
    int awaitedPhase = -1;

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
        List.of(copies, stores, products).forEach(Backlog::clear);
    }

    /** Lets a barrier know all that this warp has done so far. */
    void tell(Clock barrier) {
        requireProxyFence();
        barrier.learn(clock);
        clock.tick(number);
    }

    void requireProxyFence() {
        if (owesProxyFence) {
            throw new IllegalStateException("a proxy fence is missing");
        }
    }

    /** An address in shared memory, as lane 0 has it. */
    int first(Instruction.Address address) {
        return words[address.register()] + address.offset();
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
