package dev.attention4j.internal.cuda.sim;

import java.util.ArrayList;
import java.util.List;

/** An {@code mbarrier}, or a named barrier of some warps. The copies that count towards it land only once a warp waits. */
final class Phases {
    private final int lanes;
    private final List<Runnable> copies = new ArrayList<>();
    private final Clock arrivals = new Clock();
    private final Clock ended = new Clock();
    private int missingLanes;
    private int missingBytes;
    private int phase;

    Phases(int lanes) {
        this.lanes = lanes;
        this.missingLanes = lanes;
    }

    int phase() {
        return phase;
    }

    void arrive(Warp warp, int announcedBytes) {
        int arriving = Integer.bitCount(warp.active);
        missingLanes -= arriving;
        if (missingLanes < 0) {
            throw new IllegalStateException("more arrivals than the phase takes");
        }
        missingBytes += arriving * announcedBytes;
        warp.tell(arrivals);
        endIfComplete();
    }

    void countCopy(Warp warp, int bytes, Runnable landing) {
        warp.tell(arrivals);
        copies.add(() -> {
            landing.run();
            missingBytes -= bytes;
        });
    }

    /** Returns whether the last phase to end had this parity, and lets the warp see all that came before its end. */
    boolean hasEnded(Warp warp, int parity) {
        if (phase % 2 == parity) {
            copies.forEach(Runnable::run);
            copies.clear();
            endIfComplete();
        }
        if (phase % 2 != parity) {
            warp.clock.learn(ended);
        }
        return phase % 2 != parity;
    }

    private void endIfComplete() {
        if (missingLanes == 0 && missingBytes == 0) {
            phase++;
            missingLanes = lanes;
            ended.learn(arrivals);
        }
    }
}
