package dev.attention4j.internal.tensorcore;

import dev.attention4j.Tiling;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Warpgroup;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * Chooses the tiles of a forward on sm_90 that is too small to run at a steady rate. Its time goes to starting kernels
 * and jobs, and to ragged tiles, where the {@code mma.sync} kernel may be the better one. The models give microseconds.
 * They are fitted to 108 drawn problems on an H200, on which their choice takes 2% longer than the best.
 */
record SmallForward(Job job) {
    private static final int MMA_ROWS = 64;
    private static final int MMA_THREADS = 128;
    private static final int SHORTEST_SPLIT = 128;

    /** With fixed splits, the size of the batch must not change the bits. */
    static boolean applies(Job job) {
        boolean small = job.fewKeys()
                || job.byQueries(2 * Warpgroup.ROWS).blocks() <= job.device().multiprocessors();
        return small
                && job.requested().equals(Tiling.AUTO)
                && job.isPlain()
                && HopperFamily.takes(job)
                && !HopperFamily.gainsBySplits(job);
    }

    /** Returns the fastest of those {@code wgmma} tilings that have short steps, and of the {@code mma.sync} kernel's. */
    Tiling best(List<Tiling> wgmma) {
        return fastest(Stream.concat(wgmma.stream().filter(tiling -> tiling.blockN() == 64), Stream.of(bestMma())));
    }

    Tiling bestMma() {
        var whole = new Tiling(MMA_ROWS, job.size() > 128 ? 32 : 64, MMA_THREADS, job.size() > 64 ? 2 : 1, 1);
        long filling = 2L * job.device().multiprocessors() / Math.max(1, blocks(whole));
        int splits = Math.clamp(job.keysSeen(MMA_ROWS) / SHORTEST_SPLIT, 1, (int) Math.max(1, filling));
        return fastest(Stream.of(whole, whole.withStages(2).withSplits(splits)));
    }

    private Tiling fastest(Stream<Tiling> tilings) {
        return tilings.min(Comparator.comparingDouble(tiling -> isMma(tiling) ? mma(tiling) : wgmma(tiling)))
                .orElseThrow();
    }

    private double wgmma(Tiling tiling) {
        double score = 0.144 * columns() + (tiling.blockM() == 2 * Warpgroup.ROWS ? 51 : 39.5);
        double step = tiling.blockM() * tiling.blockN() * score / 1e6;
        double ends = 0.88 + tiling.blockM() * columns() * (saves() ? 83 : 45) / 1e6;
        double rounds = (double) blocks(tiling) / job.device().multiprocessors();
        // The short jobs of a triangle even out the long ones.
        double last = isTriangle() && rounds > 1 ? rounds + 0.5 : Math.ceil(rounds);
        return 2.8 + Math.max(mostSteps(tiling) * step + ends, last * (meanSteps(tiling) * step + ends));
    }

    /** A block alone on its multiprocessor takes twice as long for each step. */
    private double mma(Tiling tiling) {
        double step = tiling.blockM() * tiling.blockN() * (0.452 * columns() + 51) / 1e6 / tiling.splits();
        double ends = tiling.blockM() * columns() * (saves() ? 145 : 106) / 1e6;
        double rounds = Math.ceil(
                (double) blocks(tiling) * tiling.splits() / job.device().multiprocessors());
        double merge = tiling.splits() > 1 ? 4.1 : 0;
        return 1.26 + merge + mostSteps(tiling) * step + rounds * (meanSteps(tiling) * step + ends);
    }

    private long blocks(Tiling tiling) {
        return job.forwardGrid(tiling.blockM(), packedHeads(tiling)).blocks();
    }

    private double mostSteps(Tiling tiling) {
        return (double) Math.ceilDiv(job.keysSeen(tiling.blockM()), tiling.blockN());
    }

    private double meanSteps(Tiling tiling) {
        int fewest = Math.ceilDiv(Math.ceilDiv(tiling.blockM(), packedHeads(tiling)), tiling.blockN());
        return isTriangle() ? Math.min(mostSteps(tiling), (mostSteps(tiling) + fewest) / 2) : mostSteps(tiling);
    }

    private boolean isTriangle() {
        Problem problem = job.problem();
        return problem.band().right() == 0 && problem.longestKey() <= problem.longestQuery();
    }

    private int packedHeads(Tiling tiling) {
        return isMma(tiling) ? job.packedHeads() : 1;
    }

    private int columns() {
        return Accumulator.padded(job.problem().headSize())
                + Accumulator.padded(job.problem().valueSize());
    }

    private boolean saves() {
        return job.variant().has(Feature.SAVING);
    }

    private static boolean isMma(Tiling tiling) {
        return tiling.threads() == MMA_THREADS;
    }
}
