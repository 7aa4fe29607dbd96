package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;

/**
 * Says where split-KV cuts a sequence's keys. The shares are whole tiles of the keys seen, and each has a softmax of its
 * own. For batch-invariant bits they lie at fixed keys, and are made even if one task takes them all.
 */
final class Shares {
    /** The keys of a fixed share, before they are rounded up to whole tiles. */
    private static final int FIXED_KEYS = 1024;

    /** The most rows of out that the fixed shares of a block may hold while they wait for each other. */
    private static final int MOST_WAITING_ROWS = 1 << 14;

    private long firstKey;
    private long keys;
    private long count;
    private boolean split;

    /** Returns the most tasks that any block can have. */
    static int mostTasks(CpuCall job) {
        int splits = job.tiling().splits();
        return splits > 1 && job.problem().settings().batchInvariant()
                ? Math.clamp(Math.ceilDiv(job.problem().longestKey(), FIXED_KEYS), 1, MOST_WAITING_ROWS)
                : splits;
    }

    /** Points at the shares of a block's sequence. */
    void select(CpuCall job, Rows block) {
        Problem problem = job.problem();
        Sequence sequence = problem.sequence(block.batch());
        boolean fixed = problem.settings().batchInvariant();
        int blockN = job.tiling().blockN();
        long unit = fixed ? (long) Math.ceilDiv(FIXED_KEYS, blockN) * blockN : blockN;
        firstKey = problem.band().firstKey(sequence, 0) / unit * unit;
        long units =
                Math.max(1, Math.ceilDiv(problem.band().endKey(sequence, sequence.queryLength()) - firstKey, unit));
        long each = fixed ? 1 : Math.ceilDiv(units, job.tiling().splits());
        keys = each * unit;
        count = Math.ceilDiv(units, each);
        split = job.tiling().splits() > 1 && (!fixed || count * block.count() <= MOST_WAITING_ROWS);
    }

    long count() {
        return count;
    }

    /** Returns the block's tasks: one for each share, or one for all. */
    int tasks() {
        return split ? (int) count : 1;
    }

    /** Returns where a share starts, and the one before ends. */
    long firstKey(long share) {
        return firstKey + share * keys;
    }
}
