package dev.attention4j.internal.tornado;

import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.problem.Problem;

/** How the gradient of a capacity's tables is found: in which tiles, and in how many copies. */
record TablePlan(Problem capacity, TornadoCard card, Tiling tiling) {
    /** The work groups for each compute unit. */
    private static final int GROUPS = 8;

    /** The most floats in all copies, unless one has more. */
    private static final long MOST_FLOATS = 1 << 26;

    /** A small device gets fewer. */
    private static final int BYTES_FOR_A_FLOAT = 256;

    static TablePlan of(Problem capacity, TornadoCard card) {
        return new TablePlan(capacity, card, new TornadoTilings(capacity, card).forTables());
    }

    Cut cut() {
        return new Cut(Cut.Along.QUERIES, tiling.blockM(), Cut.Share.ALL);
    }

    /** Returns the copies of a problem with this many work items. They do not depend on the capacity, and so nor do the bits. */
    long copies(Problem problem, long items) {
        return Math.max(1, Math.min(groups(problem, items), room() / problem.trainedElements()));
    }

    /** Returns the floats that the copies of any problem within the capacity fit in. */
    long floats() {
        long all = groups(capacity, cut().mostItems(capacity)) * capacity.trainedElements();
        return Math.max(capacity.trainedElements(), Math.min(all, room()));
    }

    Footprint addScratch(Footprint others) {
        return others.plus(floats(), Float.BYTES);
    }

    private long groups(Problem problem, long items) {
        return Math.min(items * problem.heads(), (long) card.limits().units() * GROUPS);
    }

    private long room() {
        return Math.min(MOST_FLOATS, card.memoryBytes() / BYTES_FOR_A_FLOAT);
    }
}
