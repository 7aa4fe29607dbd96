package dev.attention4j.internal.cuda.sim;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs the blocks of one launch, one after the other. Each warp runs until it must wait for the others. */
final class Block {
    final DeviceMemory global;
    final SharedMemory shared;
    final ByteBuffer parameters;
    final int count;
    final double[] leftFactor = new double[16 * 16];
    final double[] rightFactor = new double[8 * 16];
    final List<Warp> warps = new ArrayList<>();

    /** Hopper's barriers, by address or by number. */
    final Map<Integer, Phases> barriers = new HashMap<>();

    private final Program program;
    private int number;

    Block(Program program, DeviceMemory global, byte[] parameters, int count) {
        this.program = program;
        this.global = global;
        this.shared = new SharedMemory(
                program.kernel().sharedBytes(), program.kernel().threads() / Warp.LANES);
        this.parameters = ByteBuffer.wrap(parameters).order(ByteOrder.LITTLE_ENDIAN);
        this.count = count;
        for (int warp = 0; warp < program.kernel().threads() / Warp.LANES; warp++) {
            warps.add(program.newWarp(this, warp));
        }
    }

    int number() {
        return number;
    }

    void runAll() {
        List<Warp> order = new ArrayList<>(warps);
        for (number = 0; number < count; number++) {
            shared.poison();
            barriers.clear();
            order();
            warps.forEach(Warp::restart);
            while (!warps.stream().allMatch(warp -> warp.finished)) {
                Collections.reverse(order);
                boolean moved = false;
                for (Warp warp : order) {
                    moved |= warp.run(program);
                }
                if (!openBarrier() && !moved) {
                    throw new AssertionError(program.kernel().name() + " hangs in block " + number);
                }
            }
        }
    }

    private boolean openBarrier() {
        if (!warps.stream().allMatch(warp -> warp.atBarrier)) {
            return false;
        }
        warps.forEach(warp -> warp.atBarrier = false);
        order();
        return true;
    }

    /** Notes that all accesses so far happen before all that follow. */
    private void order() {
        var all = new Clock();
        warps.forEach(warp -> all.learn(warp.clock));
        for (Warp warp : warps) {
            warp.clock.learn(all);
            warp.clock.tick(warp.number);
        }
    }
}
