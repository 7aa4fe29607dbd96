package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * Holds each variant of the kernels against float64, once, before anything that it computes is handed out. TornadoVM and
 * the drivers behind it have compiled right kernels wrongly with no error. Safe between threads.
 */
final class Proofs {
    /** The lengths of the samples to try for a caller's function, which may be defined for few pairs. */
    private static final List<Integer> LENGTHS = List.of(ProofSample.WHOLE, 512, 64, 16, 4, 1);

    /**
     * The kernels that one sample proves.
     *
     * @param backward the tiling of the gradients, if there are any
     */
    record Claim(TornadoCard card, KernelVariant variant, Set<Gradient> gradients, Tiling forward, Tiling backward) {
        @Override
        public String toString() {
            return variant + ", " + forward.blockM() + "x" + forward.blockN() + " tiles of " + forward.threads()
                    + " threads" + (gradients.isEmpty() ? "" : ", with backward");
        }
    }

    private final BiConsumer<Problem, Map<Slot, Tensor>> reference;
    private final Map<Claim, Optional<String>> faults = new ConcurrentHashMap<>();

    Proofs(BiConsumer<Problem, Map<Slot, Tensor>> reference) {
        this.reference = reference;
    }

    /** Throws {@link AttentionException} if a kernel that the problem needs is wrong. */
    void require(Problem problem, TornadoCard card, Tiling tiling) {
        KernelVariant variant = KernelVariant.of(problem, card);
        for (ForwardPlan.Part part : ForwardPlan.of(problem, card, tiling).parts()) {
            // Splits are not compiled in. Two reach every line of the kernel that merges them.
            Tiling forward = part.tiling().withSplits(KernelForm.of(part.tiling()) == KernelForm.SPLIT ? 2 : 1);
            Tiling backward =
                    problem.gradients().isEmpty() ? forward : new TornadoTilings(problem, card).forBackward(tiling);
            var claim = new Claim(card, variant, problem.gradients(), forward, backward);
            Optional<String> fault = faults.computeIfAbsent(claim, _ -> fault(claim, problem));
            if (fault.isPresent()) {
                throw new AttentionException("TornadoVM " + Sdk.version() + " on its " + card.backend() + " back end ("
                        + card.name() + ") failed the check of the kernels for " + claim + ": " + fault.get()
                        + "; turn off fast math if it is on, or use another back end, version or engine");
            }
        }
    }

    private Optional<String> fault(Claim claim, Problem model) {
        if (model.scoring()
                .filter(it -> it.score().isPresent() || it.visible().isPresent())
                .isEmpty()) {
            return fault(claim, new ProofSample(claim, model, ProofSample.WHOLE).problem(), Leeway.STRICT);
        }
        for (int longest : LENGTHS) {
            Problem sample = new ProofSample(claim, model, longest).problem();
            Map<Slot, Tensor> results = expected(forwardOf(sample));
            float[] lse = results.get(Slot.LSE).toFloatArray();
            if (IntStream.range(0, lse.length).noneMatch(n -> Float.isNaN(lse[n]))) {
                return fault(
                        claim,
                        sample.has(Slot.TOTAL_LSE) ? sample.with(Slot.TOTAL_LSE, results.get(Slot.LSE)) : sample,
                        Leeway.of(claim.variant.program().orElseThrow(), lse));
            }
        }
        // With NaNs in every sample, the gradients say nothing.
        return fault(claim, forwardOf(new ProofSample(claim, model, ProofSample.WHOLE).problem()), Leeway.AT_STEPS);
    }

    private Optional<String> fault(Claim claim, Problem sample, Leeway leeway) {
        try (var session = TornadoSession.allocate(summarized(sample), claim.card, claim.forward, () -> {})) {
            Optional<String> fault = run(session, sample, leeway);
            if (fault.isPresent() || !sample.runsForward()) {
                return fault;
            }
            // A NaN would hide all else in the gradients, so it gets a run of its own. That one also walks through
            // batch-invariant splits in one work group.
            ProofSample.spoil(sample);
            return run(session, forwardOf(sample).withRequested(Tiling.AUTO.withSplits(1)), leeway);
        } catch (AttentionException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private Map<Slot, Tensor> expected(Problem problem) {
        Map<Slot, Tensor> expected = floats(problem);
        reference.accept(problem, expected);
        return expected;
    }

    private static Problem forwardOf(Problem problem) {
        return problem.withGradients(Set.of()).without(Slot.TOTAL_OUT).without(Slot.TOTAL_LSE);
    }

    private Optional<String> run(TornadoSession session, Problem problem, Leeway leeway) {
        Map<Slot, Tensor> expected = expected(problem);
        Map<Slot, Tensor> actual = floats(problem);
        session.run(
                Pass.of(problem),
                session.upload(summarized(problem), problem.inputs().keySet()));
        session.download(problem, actual);
        return expected.keySet().stream()
                .flatMap(slot ->
                        leeway
                                .difference(
                                        slot,
                                        actual.get(slot).toFloatArray(),
                                        expected.get(slot).toFloatArray())
                                .stream())
                .findFirst();
    }

    /** The reference gets a mask as it was given, and the engine summarises a dense one itself. */
    private static Problem summarized(Problem problem) {
        return problem.rule().isPresent() ? problem.summarized() : problem;
    }

    private static Map<Slot, Tensor> floats(Problem problem) {
        Map<Slot, Tensor> tensors = new EnumMap<>(Slot.class);
        problem.outputs()
                .forEach(slot -> tensors.put(
                        slot,
                        Tensor.allocate(DataType.FLOAT32, problem.like(slot).shape())));
        return tensors;
    }
}
