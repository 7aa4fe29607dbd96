package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import java.util.ArrayList;
import java.util.List;

/** The tilings of the cpu engine: which are legal, which is the default, and what each should cost. */
final class Tilings {
    // On Zen 5, at head sizes 40 to 256, 512 x 256 is within 3% of the best tiling, and 128 x 64 is up to 17% slower.
    private static final int BLOCK_M = 512;
    private static final int BLOCK_N = 256;

    private static final int LARGEST_BLOCK = 4096;

    /** The largest block of such rows fits in one array. */
    private static final int LARGEST_HEAD = 1 << 18;

    private static final int MOST_THREADS = 1024;
    private static final int MOST_SPLITS = 4096;
    private static final int TASKS_PER_THREAD = 4;

    /** The multiplications that repay waking a thread, or merging a split: about 50 microseconds. */
    private static final double WORTHWHILE = 4e6;

    private Tilings() {}

    static List<String> refusals(Problem problem) {
        Tiling requested = problem.settings().requested();
        int size = Math.max(problem.headSize(), problem.valueSize());
        Tiling backward = problem.settings().backward();
        if (requested.equals(Tiling.AUTO) && backward.equals(Tiling.AUTO) && size <= LARGEST_HEAD) {
            return List.of();
        }
        List<String> refusals = new ArrayList<>();
        if (size > LARGEST_HEAD) {
            refusals.add("it takes head sizes up to " + LARGEST_HEAD + ", but those of k and v are "
                    + problem.headSize() + " and " + problem.valueSize() + "; check the order of the axes");
        }
        limit(refusals, "block-m", requested.blockM(), LARGEST_BLOCK);
        limit(refusals, "block-n", requested.blockN(), LARGEST_BLOCK);
        limit(refusals, "threads", requested.threads(), MOST_THREADS);
        limit(refusals, "stages", requested.stages(), 1);
        limit(refusals, "splits", requested.splits(), MOST_SPLITS);
        limit(refusals, "backward's block-m", backward.blockM(), LARGEST_BLOCK);
        limit(refusals, "backward's block-n", backward.blockN(), LARGEST_BLOCK);
        limit(refusals, "backward's threads", backward.threads(), MOST_THREADS);
        limit(refusals, "backward's stages", backward.stages(), 1);
        return refusals;
    }

    /** Completes the problem's requested tiling. */
    static Tiling choose(Problem problem) {
        Tiling requested = problem.settings().requested();
        long portions = (long) Math.max(1, multiplications(problem) / WORTHWHILE);
        int threads = requested.threads() > 0 ? requested.threads() : Math.clamp(portions, 1, Workers.cores());
        long tasks = threads == 1 ? 1 : Math.min(portions, (long) TASKS_PER_THREAD * threads);
        int blockM = requested.blockM() > 0 ? requested.blockM() : blockM(problem, tasks);
        int blockN = requested.blockN() > 0 ? requested.blockN() : BLOCK_N;
        int splits = requested.splits() > 0 ? requested.splits() : splits(problem, blockM, tasks);
        return new Tiling(blockM, blockN, threads, 1, splits);
    }

    /** Fits the tiling of a session's capacity to its current problem, which may be one step of decoding. */
    static Tiling refit(Tiling planned, Problem problem) {
        Tiling own = choose(problem);
        return new Tiling(
                planned.blockM(), planned.blockN(), Math.min(planned.threads(), own.threads()), 1, own.splits());
    }

    static List<Tiling> candidates(Problem problem) {
        List<Tiling> candidates = new ArrayList<>();
        Tiling chosen = choose(problem);
        if (Form.widest(problem) == Form.NARROW) {
            for (int blockN = 16; blockN <= 512; blockN *= 2) {
                for (int splits = 1; splits <= 16; splits *= 4) {
                    candidates.add(chosen.withBlocks(chosen.blockM(), blockN).withSplits(splits));
                }
            }
        } else {
            for (int blockM = 32; blockM <= 1024; blockM *= 2) {
                for (int blockN = 32; blockN <= 512; blockN *= 2) {
                    candidates.add(chosen.withBlocks(blockM, blockN));
                }
            }
        }
        return candidates;
    }

    /** Models two fused multiply-adds a cycle at 3 GHz, with a cost for reading each tile and for rescaling after it. */
    static Estimate estimate(Problem problem, Tiling tiling) {
        double rows = Math.clamp(problem.longestQuery() * problem.group(), 1, tiling.blockM());
        double overhead = 1.1 + 16 / rows + 8.0 / tiling.blockN();
        long tasks = Math.max(1, Blocks.count(problem, tiling.blockM()) * tiling.splits());
        double share = (double) Math.ceilDiv(tasks, Math.min(tiling.threads(), Workers.cores())) / (double) tasks;
        double seconds = multiplications(problem) * overhead * share / (6e9 * KERNELS.lanes());
        return new Estimate(KERNELS.blockRows() + "x" + KERNELS.line(), scratchBytes(problem, tiling), seconds);
    }

    /** Returns about how much memory a worker takes in forward: a block of q and out, a tile of k and v, and scores. */
    static long scratchBytes(Problem problem, Tiling tiling) {
        long rows = Math.clamp(problem.queryCapacity() * problem.group(), 1, tiling.blockM());
        long size = rowFloats(problem);
        long keySize = problem.isLatent() ? Matrix.pitch(problem.headSize()) : size;
        return Float.BYTES * (rows * size + tiling.blockN() * (keySize + 2L * KERNELS.line()));
    }

    /** Returns the scratch memory for one key and its value, or for one query and its output. */
    static int rowFloats(Problem problem) {
        return Matrix.pitch(problem.headSize()) + Matrix.pitch(problem.valueSize());
    }

    /** Returns the largest block that still gives so many tasks: the larger, the less often K and V are read. */
    private static int blockM(Problem problem, long tasks) {
        int blockM = BLOCK_M;
        while (blockM > 64 && Blocks.count(problem, blockM) < tasks) {
            blockM /= 2;
        }
        return blockM;
    }

    /** Returns the splits that leave the heaviest block no more than one of so many equal tasks. */
    private static int splits(Problem problem, int blockM, long tasks) {
        double heaviest = 0;
        for (int batch = 0; batch < problem.batch(); batch++) {
            heaviest = Math.max(heaviest, Blocks.weight(problem, batch, blockM));
        }
        long wanted = (long) Math.ceil((float) (heaviest * (double) tasks / Math.max(1, multiplications(problem))));
        return Math.clamp(Math.min(wanted, problem.longestKey() / (2L * BLOCK_N)), 1, MOST_SPLITS);
    }

    static double multiplications(Problem problem) {
        double total = 0;
        for (int batch = 0; batch < problem.batch(); batch++) {
            total += multiplications(problem, batch);
        }
        return total;
    }

    /** Counts a sequence's work in forward, taking the keys that the middle query sees, and at least a line of rows. */
    static double multiplications(Problem problem, int batch) {
        Sequence sequence = problem.sequence(batch);
        long middle = sequence.queryLength() / 2;
        long keys = problem.band().endKey(sequence, middle + 1) - problem.band().firstKey(sequence, middle);
        long rows =
                sequence.queryLength() == 0 ? 0 : Math.max(sequence.queryLength() * problem.group(), KERNELS.line());
        return (double) keys * (double) rows * problem.keyHeads() * ((double) problem.headSize() + problem.valueSize());
    }

    private static void limit(List<String> refusals, String name, int value, int most) {
        if (value > most) {
            refusals.add(name + " must be at most " + most + " on the cpu, but is " + value
                    + "; lower it, or leave it to the planner");
        }
    }
}
