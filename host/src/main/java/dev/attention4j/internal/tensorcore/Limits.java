package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Sequence;
import java.util.ArrayList;
import java.util.List;

/** What the engine cannot run with any tiling. */
final class Limits {
    private static final int OLDEST_ARCHITECTURE = 80;
    private static final int LARGEST_HEAD = 256;
    private static final int MOST_SPLITS = 1024;
    private static final String ELSEWHERE = "; use the tornado or cpu engine";

    private Limits() {}

    static List<String> refusals(Problem problem, CudaDevice device) {
        List<String> reasons = new ArrayList<>();
        if (device.architecture() < OLDEST_ARCHITECTURE) {
            reasons.add("it needs sm_" + OLDEST_ARCHITECTURE + " or newer, but " + device.name() + " is sm_"
                    + device.architecture() + ELSEWHERE);
        }
        if (problem.type() == DataType.FLOAT32) {
            reasons.add("it takes f16 and bf16, but q is f32; convert q, k and v, or use the tornado or cpu engine");
        }
        if (Math.max(problem.headSize(), problem.valueSize()) > LARGEST_HEAD) {
            reasons.add("it takes head sizes up to " + LARGEST_HEAD + ", but those of k and v are " + problem.headSize()
                    + " and " + problem.valueSize() + ELSEWHERE);
        }
        long length = Math.max(problem.queryCapacity(), Math.max(problem.longestKey(), problem.pageSize()));
        if (length >= Sequence.LENGTH_LIMIT) {
            reasons.add("it takes fewer than 2^30 queries and keys, but there are " + length + "; use the cpu engine");
        }
        // The grids are sized for the longest sequence, with at least 16 rows in a tile.
        long tiles = Math.ceilDiv(Math.max(problem.longestQuery(), problem.longestKey()), 16);
        if ((double) problem.batch() * problem.heads() * tiles > Integer.MAX_VALUE) {
            reasons.add("sequences times heads times the longest length must stay below 2^35, but are "
                    + problem.batch() + " x " + problem.heads() + " x " + 16 * tiles + "; split the batch");
        }
        int splits = problem.settings().requested().splits();
        if (splits > MOST_SPLITS) {
            reasons.add("splits must be at most " + MOST_SPLITS + ", but are " + splits + "; use fewer");
        }
        return reasons;
    }
}
