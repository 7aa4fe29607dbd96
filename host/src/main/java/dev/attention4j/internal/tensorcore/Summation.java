package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.Variant.Feature;
import java.util.Comparator;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * How backward shares out the sums of its gradients. Where their tiles are too few to fill the card, several blocks
 * each make a part of one.
 *
 * @param atomic whether dQ is added to QUERY_SUMS, which are zero before, by the kernel that makes dK
 * @param concurrent whether the kernel of dQ runs beside the others, and so leaves delta to a kernel before them all
 * @param queryParts the parts into which the keys of each tile of dQ are divided
 * @param headParts for dK and dV, those into which the heads of a group are divided
 * @param walkParts and those into which each head's queries are divided
 */
record Summation(boolean atomic, boolean concurrent, int queryParts, int headParts, int walkParts) {
    /** A multiprocessor works on about this many rows at a time, in steps of this many columns. */
    private static final int ROWS = 128;

    private static final int COLUMNS = 64;
    private static final int MOST_PARTS = 128;
    private static final long MOST_BYTES = 128 << 20;

    /** With more tiles of dQ for each multiprocessor, a pass of its own for delta costs more than concurrency gains. */
    private static final long CONCURRENT_ROUNDS = 5;

    /** Of an H100, as are the others. */
    private static final double JOB_SECONDS = 2e-6;

    private static final double LAUNCH_SECONDS = 3e-6;
    private static final double BYTES_PER_SECOND = 2e10;

    static Summation of(Job job, Set<Gradient> wanted) {
        if (job.requested().splits() > 0 || wanted.isEmpty()) {
            return new Summation(mayAddAtomically(job, wanted), false, 1, 1, 1);
        }
        Problem problem = job.problem();
        int group = problem.group();
        boolean concurrent = runsConcurrently(job, wanted);
        Work keys = Work.of(job, Operand.DK, concurrent);
        // Past one part for each head, every head has the same number.
        int keyParts =
                keys.best(IntStream.rangeClosed(1, MOST_PARTS).filter(parts -> parts <= group || parts % group == 0));
        int queryParts = Work.of(job, Operand.DQ, concurrent).best(IntStream.rangeClosed(1, MOST_PARTS));
        return new Summation(
                keyParts == 1 && mayAddAtomically(job, wanted),
                concurrent,
                queryParts,
                Math.min(keyParts, group),
                Math.ceilDiv(keyParts, group));
    }

    int parts(Operand gradient) {
        return gradient == Operand.DQ ? queryParts : headParts * walkParts;
    }

    /** Returns a grid with a tile for each part of the given one's. */
    Grid divided(Grid grid, Operand gradient) {
        return new Grid(grid.batch(), grid.heads(), grid.tiles() * parts(gradient), grid.section());
    }

    /** Returns a copy of the arguments for the kernels of a gradient. */
    Arguments in(Arguments arguments, Operand gradient) {
        return arguments
                .copy()
                .set(Scalar.PARTS, parts(gradient))
                .set(Scalar.HEAD_PARTS, headParts)
                .set(Scalar.SPLITS, gradient == Operand.DQ ? queryParts : walkParts);
    }

    /** Kernels with few tiles leave multiprocessors to each other, and would else each add their latency. */
    private static boolean runsConcurrently(Job job, Set<Gradient> wanted) {
        return job.variant().has(Feature.CHAINED)
                && HopperFamily.takes(job)
                && wanted.containsAll(Set.of(Gradient.Q, Gradient.K))
                && !mayAddAtomically(job, wanted)
                && job.byQueries(ROWS).blocks()
                        <= CONCURRENT_ROUNDS * job.device().multiprocessors();
    }

    /** Atomics pay only where dQ shares its work with dK. */
    private static boolean mayAddAtomically(Job job, Set<Gradient> wanted) {
        return !job.problem().settings().repeatable()
                && wanted.containsAll(Set.of(Gradient.Q, Gradient.K))
                && !wanted.contains(Gradient.TABLES)
                && job.size() <= 128
                && !job.variant().isSplit()
                && !HopperFamily.outrunsAtomics(job);
    }

    /**
     * A rough model of a kernel's time.
     *
     * @param places the tiles that run at once
     * @param longest the seconds of the longest tile
     * @param share how long the mean tile is beside that
     * @param bytes those of one part of all tiles
     */
    private record Work(int places, long tiles, double longest, double share, long bytes) {
        static Work of(Job job, Operand gradient, boolean concurrent) {
            Problem problem = job.problem();
            boolean keys = gradient == Operand.DK;
            long own = keys ? problem.longestKey() : problem.longestQuery();
            long other = keys ? problem.longestQuery() : problem.longestKey();
            long seen = Math.min(
                    other,
                    Math.min(problem.band().left(), other)
                            + Math.min(problem.band().right(), other)
                            + ROWS);
            boolean triangle = problem.band().right() == 0 && seen == other;
            double share = triangle ? 1 - Math.min(own, other) / (2.0 * Math.max(1, Math.max(own, other))) : 1;
            int columns = problem.headSize() + problem.valueSize();
            double steps = (double) Math.ceilDiv(seen, COLUMNS) * (keys ? problem.group() : 1);
            double operations = (keys ? 4.0 : 3.0) * ROWS * COLUMNS * Math.max(columns, 128);
            long rows = problem.tensor(keys ? Slot.K : Slot.Q).elements() / problem.headSize();
            // The tiles of few queries are half as tall, and two of them share a multiprocessor.
            int places = job.device().multiprocessors() * (!keys && job.fewQueries() ? 2 : 1);
            // Wide heads have three kernels, which would each take the whole card.
            double part = concurrent && job.size() > 128 ? 3.0 / 7 : 1;
            return new Work(
                    (int) Math.ceil(places * part),
                    (keys ? job.byKeys(ROWS) : job.byQueries(ROWS)).blocks(),
                    steps * operations / operationsPerSecond(job),
                    share,
                    rows * (keys ? columns : problem.headSize()) * Float.BYTES);
        }

        int best(IntStream choices) {
            if (tiles == 0 || tiles > 4L * places) {
                return 1;
            }
            return choices.filter(parts -> parts == 1 || parts * bytes <= MOST_BYTES)
                    .boxed()
                    .min(Comparator.comparingDouble(this::seconds))
                    .orElseThrow();
        }

        private double seconds(int parts) {
            double first = longest / parts + JOB_SECONDS;
            double rounds = (double) tiles * parts / places;
            // Long tiles come first, and the short ones of a triangle even them out.
            double work = share > 0.9
                    ? Math.ceil(rounds) * first
                    : Math.max(first, rounds * (share * longest / parts + JOB_SECONDS) + first / 8);
            return parts == 1 ? work : work + LAUNCH_SECONDS + 2.0 * parts * bytes / (places * BYTES_PER_SECOND);
        }

        private static double operationsPerSecond(Job job) {
            double plain = HopperFamily.takes(job) ? 4e12 : 2e12;
            return plain / (job.variant().isSplit() ? 3 : 1) / (job.size() > 128 ? 1.5 : 1);
        }
    }
}
