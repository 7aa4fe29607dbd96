package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.kernels.attention.Arguments;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The choice among families of kernels.
 *
 * @param all the fastest first; the last takes every problem that the engine takes
 */
record Families(List<KernelFamily> all) {
    static final Families SHIPPED = new Families(List.of(new LatentFamily(), new HopperFamily(true), new MmaFamily()));

    /** A family with a complete tiling of one of its passes. */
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

    /** Returns every tiling of backward; the default comes first. */
    Stream<Choice> backwardChoices(Job job) {
        return backwardChoices(job, Summation.of(job, job.problem().gradients()).atomic());
    }

    Choice chooseBackward(Job job) {
        return chooseBackward(job, Summation.of(job, job.problem().gradients()).atomic());
    }

    List<String> backwardObjections(Job job) {
        Tiling requested = job.problem().settings().backward();
        if (requested.equals(Tiling.AUTO)
                || job.problem().gradients().isEmpty()
                || chooseBackward(job).tiling.equals(requested.orElse(chooseBackward(job).tiling))) {
            return List.of();
        }
        return List.of("backward has no such tiling as " + inShort(requested)
                + " (block-m/block-n/threads/stages); choose among "
                + backwardChoices(job).map(choice -> inShort(choice.tiling)).toList());
    }

    List<Launch> backward(Job job, Set<Gradient> wanted, Summation summation, Arguments arguments) {
        Choice choice = chooseBackward(job, summation.atomic());
        return choice.family.backward(job, choice.tiling, wanted, summation, arguments);
    }

    /** Returns the first that agrees with the request, or the default if the tensors turn out to lie so that none does. */
    private Choice chooseBackward(Job job, boolean atomic) {
        Tiling requested = job.problem().settings().backward();
        return backwardChoices(job, atomic)
                .filter(choice -> requested.orElse(choice.tiling).equals(choice.tiling))
                .findFirst()
                .orElseGet(() -> backwardChoices(job, atomic).findFirst().orElseThrow());
    }

    private Stream<Choice> backwardChoices(Job job, boolean atomic) {
        return all.stream()
                .flatMap(family ->
                        family.backwardTilings(job, atomic).stream().map(tiling -> new Choice(family, tiling)));
    }

    private static String inShort(Tiling tiling) {
        return tiling.blockM() + "/" + tiling.blockN() + "/" + tiling.threads() + "/" + tiling.stages();
    }
}
