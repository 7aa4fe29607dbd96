package dev.attention4j.internal.tensorcore;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.card.Card;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The engine on a simulated card. */
record Simulation(SimulatedCuda cuda, TensorCoreBackend backend) {
    static Simulation of(CudaDevice card) {
        return of(new SimulatedCuda(card));
    }

    static Simulation of(SimulatedCuda cuda) {
        return new Simulation(cuda, new TensorCoreBackend(() -> cuda));
    }

    /** The problems that can be interpreted are so small that most would else go to the other kernels. */
    static Simulation preferringWgmma(CudaDevice card) {
        var cuda = new SimulatedCuda(card);
        var families = new Families(List.of(new LatentFamily(), new HopperFamily(false), new MmaFamily()));
        return new Simulation(cuda, new TensorCoreBackend(() -> cuda, families));
    }

    Planner planner() {
        return new Planner(List.of(backend));
    }

    Card card() {
        return backend.place(backend.devices().getFirst());
    }

    Route route(Inputs inputs, Options options, Set<Gradient> wanted) {
        return planner().route(Call.of(inputs, options, wanted).problem(), options.withEngine(Engine.TENSOR_CORE));
    }

    /** Requires every output that the inputs allow to pass the judge. */
    void assertRight(Inputs inputs, Options options) {
        Verdict verdict = new Verifier(planner()).verify(inputs, options.withEngine(Engine.TENSOR_CORE));
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
    }

    /** Returns OUT and LSE. */
    Map<Slot, Tensor> forward(Inputs inputs, Options options) {
        return run(inputs, options, Set.of());
    }

    /** Returns every output, with four axes. */
    Map<Slot, Tensor> run(Inputs inputs, Options options, Set<Gradient> wanted) {
        Problem problem = Call.of(inputs, options, wanted).problem();
        Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
        problem.outputs()
                .forEach(slot -> outputs.put(
                        slot,
                        Tensor.allocate(
                                problem.like(slot).type(), problem.like(slot).shape())));
        route(inputs, options, wanted).run(outputs);
        return outputs;
    }
}
