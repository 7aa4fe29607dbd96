package dev.attention4j;

/**
 * How the work is cut up. In {@link Options}, a zero leaves that choice to the planner.
 *
 * @param blockM the queries in a tile
 * @param blockN the keys in a tile
 * @param threads the threads of a work group on a GPU, or the workers on a CPU
 * @param stages the tiles of keys that are in flight at once
 * @param splits the parts into which each sequence's keys are divided, to be run side by side and merged; fix it to
 *     keep a sequence's bits independent of its neighbours in the batch
 */
public record Tiling(int blockM, int blockN, int threads, int stages, int splits) {
    /** Leaves every choice to the planner. */
    public static final Tiling AUTO = new Tiling(0, 0, 0, 0, 0);

    public Tiling {
        requireCount("block-m", blockM);
        requireCount("block-n", blockN);
        requireCount("threads", threads);
        requireCount("stages", stages);
        requireCount("splits", splits);
    }

    public Tiling withBlocks(int blockM, int blockN) {
        return new Tiling(blockM, blockN, threads, stages, splits);
    }

    public Tiling withThreads(int threads) {
        return new Tiling(blockM, blockN, threads, stages, splits);
    }

    public Tiling withStages(int stages) {
        return new Tiling(blockM, blockN, threads, stages, splits);
    }

    public Tiling withSplits(int splits) {
        return new Tiling(blockM, blockN, threads, stages, splits);
    }

    /** Returns this tiling with each zero replaced by the value in {@code defaults}. */
    public Tiling orElse(Tiling defaults) {
        return new Tiling(
                blockM > 0 ? blockM : defaults.blockM,
                blockN > 0 ? blockN : defaults.blockN,
                threads > 0 ? threads : defaults.threads,
                stages > 0 ? stages : defaults.stages,
                splits > 0 ? splits : defaults.splits);
    }

    private static void requireCount(String name, int value) {
        if (value < 0) {
            throw new IllegalArgumentException(
                    name + " must be positive, or 0 for the planner's choice, but is " + value);
        }
    }
}
