package dev.attention4j.internal.check;

import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.plan.Chunk;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * Judges a problem that is too large for the reference by parts of it: some rows at the start, middle and end of the
 * first and last heads, and the keys' gradients in the last key head.
 */
public final class Sampler {
    private static final int ROWS = 16;

    private final Problem problem;
    private final Map<Slot, Tensor> outputs;
    private final Map<Slot, Finding> findings = new EnumMap<>(Slot.class);

    private Sampler(Problem problem, Map<Slot, Tensor> outputs) {
        this.problem = problem;
        this.outputs = outputs;
    }

    /** Samples the caller's results. */
    public static List<Finding> check(Inputs inputs, Options options, Result result, Gradients gradients) {
        Problem problem = Verifier.unsummarized(inputs, options, gradients.present());
        return check(problem, Call.of(inputs, options, gradients.present()).targets(result, gradients));
    }

    /**
     * Samples any of the 4-D outputs but DBIAS and DSINKS. DK and DV cost the reference one whole key head; the others
     * cost little.
     */
    public static List<Finding> check(Problem problem, Map<Slot, Tensor> outputs) {
        var sampler = new Sampler(problem, outputs);
        if (!problem.isEmpty()) {
            sampler.sampleRows(0, 0);
            sampler.sampleRows(problem.batch() - 1, problem.heads() - 1);
            sampler.sampleKeys();
        }
        return List.copyOf(sampler.findings.values());
    }

    private void sampleRows(int batch, int head) {
        long queries = problem.sequence(batch).queryLength();
        Set<Gradient> wanted = outputs.containsKey(Slot.DQ) ? Set.of(Gradient.Q) : Set.of();
        Chunk chunk = Chunk.all(problem.withGradients(wanted))
                .withBatches(new Range(batch, batch + 1))
                .withHeads(new Range(head, head + 1));
        LongStream.of(0, queries / 2, Math.max(0, queries - 1))
                .map(query -> query / MaskSummary.BLOCK * MaskSummary.BLOCK)
                .distinct()
                .mapToObj(from -> new Range(from, from + MaskSummary.BLOCK >= queries ? queries : from + ROWS))
                .forEach(rows -> judge(chunk.withQueries(rows), EnumSet.of(Slot.OUT, Slot.LSE, Slot.DQ)));
    }

    private void sampleKeys() {
        if (outputs.containsKey(Slot.DK) || outputs.containsKey(Slot.DV)) {
            Chunk chunk = Chunk.all(problem.withGradients(Set.of(Gradient.K, Gradient.V)))
                    .withBatches(new Range(problem.batch() - 1, problem.batch()))
                    .withHeads(new Range(problem.heads() - problem.group(), problem.heads()));
            judge(chunk, EnumSet.of(Slot.DK, Slot.DV));
        }
    }

    private void judge(Chunk chunk, Set<Slot> slots) {
        Map<Slot, Tensor> parts = new EnumMap<>(Slot.class);
        slots.stream()
                .filter(outputs::containsKey)
                .forEach(slot -> parts.put(slot, chunk.view(slot, outputs.get(slot))));
        new Judge(chunk.problem())
                .judge(parts)
                .forEach(finding -> findings.merge(finding.slot(), finding, Finding::orWorse));
    }
}
