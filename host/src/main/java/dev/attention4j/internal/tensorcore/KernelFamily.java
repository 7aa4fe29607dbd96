package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.kernels.attention.Arguments;
import java.util.List;
import java.util.Set;

/**
 * The large kernels for one generation of matrix instructions. All families read and write the same statistics, partial
 * results and sums, so one's backward may follow another's forward. Every method is a pure function.
 */
interface KernelFamily {
    /** Returns the name of the matrix instruction. */
    String name();

    /** Returns whether this family is meant for jobs of this kind, so that its objections are worth telling. */
    default boolean concerns(Job job) {
        return true;
    }

    /** Completes the job's requested tiling of forward. The result may meet {@link #objections}. */
    Tiling tiling(Job job);

    /** Returns every reason why this family cannot run the job's forward with a complete tiling. */
    List<String> objections(Job job, Tiling tiling);

    /** Returns the tilings that a sweep should look at. */
    List<Tiling> candidates(Job job);

    Estimate estimate(Job job, Tiling tiling);

    /** Returns the kernels that write OUT, LSE and STATISTICS, or PARTIALS if there are several splits. */
    List<Launch> forward(Job job, Tiling tiling, Arguments arguments);

    /** Returns the tilings of the kernel that makes dK, with the default first; or none, to leave backward to the next family. */
    List<Tiling> backwardTilings(Job job, boolean atomic);

    /**
     * Returns the kernels for those of dQ, dK and dV that are wanted. The statistics are complete by then, unless the first
     * of them completes them.
     */
    List<Launch> backward(Job job, Tiling tiling, Set<Gradient> wanted, Summation summation, Arguments arguments);
}
