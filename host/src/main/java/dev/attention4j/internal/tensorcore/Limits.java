package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.SequenceInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What the engine cannot run with any tiling. */
final class Limits {
    private static final int OLDEST_ARCHITECTURE = 75;
    private static final int OLDEST_WITH_BF16 = 80;
    private static final int LARGEST_HEAD = 576;

    static final int MOST_SPLITS = 1024;
    private static final String ELSEWHERE = "; use the tornado or cpu engine";

    private Limits() {}

    static List<String> refusals(Problem problem, CudaDevice device) {
        List<String> reasons = new ArrayList<>();
        if (device.architecture() < OLDEST_ARCHITECTURE) {
            reasons.add("it needs sm_" + OLDEST_ARCHITECTURE + " or newer, but " + device.name() + " is sm_"
                    + device.architecture() + ELSEWHERE);
        } else if (device.architecture() < OLDEST_WITH_BF16
                && problem.type() == DataType.BFLOAT16
                && !Elements.isQuantized(problem.keyType())) {
            reasons.add("bf16 needs sm_" + OLDEST_WITH_BF16 + " or newer, but " + device.name() + " is sm_"
                    + device.architecture() + "; convert q, k and v to f16 or f32, or use the tornado engine");
        }
        if (Math.max(problem.headSize(), problem.valueSize()) > LARGEST_HEAD) {
            reasons.add("it takes head sizes up to " + LARGEST_HEAD + ", but those of k and v are " + problem.headSize()
                    + " and " + problem.valueSize() + ELSEWHERE);
        }
        long length = Math.max(
                problem.queryCapacity(),
                Math.max(problem.longestKey(), problem.tensor(Slot.K).size(2)));
        if (length >= SequenceInfo.LENGTH_LIMIT) {
            reasons.add("it takes fewer than 2^30 queries and keys, but there are " + length + "; use the cpu engine");
        }
        // Grids are sized for the longest sequence, and only backward has one over the keys.
        long longest = Math.max(problem.longestQuery(), problem.gradients().isEmpty() ? 0 : problem.longestKey());
        if ((double) problem.batch() * problem.heads() * Math.ceilDiv(longest, 64) > Integer.MAX_VALUE) {
            reasons.add("sequences times heads times the longest length must stay below 2^37, but are "
                    + problem.batch() + " x " + problem.heads() + " x " + longest + "; split the batch");
        }
        int splits = problem.settings().requested().splits();
        if (splits > MOST_SPLITS) {
            reasons.add("splits must be at most " + MOST_SPLITS + ", but are " + splits + "; use fewer");
        }
        return reasons;
    }

    /** Returns why not even the smallest tiles fit the card, if they do not. */
    static Optional<String> ofSharedMemory(Job job) {
        int bytes = MmaTiles.leastSharedBytes(job);
        return bytes <= job.device().sharedBytes()
                ? Optional.empty()
                : Optional.of("head sizes " + job.problem().headSize() + " and "
                        + job.problem().valueSize() + " in " + job.problem().type() + " need " + bytes
                        + " bytes of shared memory, but " + job.device().name() + " has "
                        + job.device().sharedBytes() + ELSEWHERE);
    }
}
