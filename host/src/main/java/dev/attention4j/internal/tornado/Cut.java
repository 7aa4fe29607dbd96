package dev.attention4j.internal.tornado;

import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;

/**
 * How a kernel's work is cut into items, each a sequence and the first of {@code size} indices.
 *
 * @param share which sequences the kernel takes, where a cache's step is shared between two kernels
 */
record Cut(Along along, int size, Share share) {
    enum Along {
        QUERIES,
        KEYS,
        /** The queries of all heads that share a key head. */
        GROUPED_QUERIES
    }

    enum Share {
        ALL,
        FEW_QUERIES,
        MANY_QUERIES;

        boolean takes(Sequence sequence) {
            return this == ALL || (this == FEW_QUERIES) == (sequence.queryLength() <= TornadoTilings.FEW_QUERIES);
        }
    }

    long items(Problem problem, Sequence sequence) {
        return share.takes(sequence) ? items(problem, sequence.queryLength(), sequence.keyLength()) : 0;
    }

    /** Returns the most items that a problem within this capacity has; at least 1. */
    long mostItems(Problem capacity) {
        long queries = capacity.queryCapacity();
        long each = items(
                capacity,
                share == Share.FEW_QUERIES ? Math.min(queries, TornadoTilings.FEW_QUERIES) : queries,
                capacity.keyCapacity());
        long most = capacity.batch() * each;
        boolean packed = along == Along.KEYS
                ? capacity.storage().packedKeys()
                : capacity.storage().packedQueries();
        return Math.max(
                1, packed ? Math.min(most, items(capacity, queries, capacity.keyCapacity()) + capacity.batch()) : most);
    }

    /** Returns the length of a parameter block with room for them. */
    long launchInts(Problem capacity) {
        return LaunchWriter.ints(capacity.batch(), mostItems(capacity));
    }

    private long items(Problem problem, long queries, long keys) {
        long indices = switch (along) {
            case QUERIES -> queries;
            case KEYS -> keys;
            case GROUPED_QUERIES -> queries * problem.group();
        };
        return Math.ceilDiv(indices, size);
    }
}
