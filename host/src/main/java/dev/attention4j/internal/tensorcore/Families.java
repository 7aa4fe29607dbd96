package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.kernels.attention.Arguments;
import java.util.List;
import java.util.Set;

/**
 * The choice among families of kernels.
 *
 * @param all the fastest first; the last takes every problem that the engine takes
 */
record Families(List<KernelFamily> all) {
    static final Families SHIPPED = new Families(List.of(new HopperFamily(), new MmaFamily()));

    /** A family with a complete tiling of its forward. */
    record Choice(KernelFamily family, Tiling tiling) {}

    /** Returns the first family that runs the job's requested tiling, or else the last with its objections. */
    Choice choose(Job job) {
        return all.stream()
                .map(family -> new Choice(family, family.tiling(job)))
                .filter(choice -> choice.family.objections(job, choice.tiling).isEmpty())
                .findFirst()
                .orElseGet(() -> new Choice(all.getLast(), all.getLast().tiling(job)));
    }

    /** Keeps a planned tiling, unless the tensors turn out to lie so that no family runs it. */
    Choice choose(Job job, Tiling planned) {
        return all.stream()
                .filter(family -> family.objections(job, planned).isEmpty())
                .map(family -> new Choice(family, planned))
                .findFirst()
                .orElseGet(() -> choose(job.requesting(Tiling.AUTO.withSplits(planned.splits()))));
    }

    List<Launch> backward(Job job, Set<Gradient> wanted, boolean atomic, Arguments arguments) {
        return all.stream()
                .flatMap(family -> family.backward(job, wanted, atomic, arguments).stream())
                .findFirst()
                .orElseThrow();
    }
}
