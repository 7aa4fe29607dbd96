package dev.attention4j.internal.check;

import dev.attention4j.AttentionException;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Verdict.Status;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Runs small problems on a planner's engines, and judges every element against the reference. */
public record Verifier(Planner planner) {
    public static final Verifier INSTALLED = new Verifier(Planner.INSTALLED);

    /** What outputs hold beforehand, so that an element left unwritten shows. */
    private static final float UNWRITTEN = 12_345;

    /**
     * Verifies a made-up case.
     *
     * @param where adds the engine, device and tiling to the case's own options
     */
    public Verdict verify(Recipe recipe, UnaryOperator<Options> where) {
        return verify(recipe.inputs(), where.apply(recipe.options()));
    }

    /** Verifies forward, and every gradient if the inputs have a dout. */
    public Verdict verify(Inputs inputs, Options options) {
        return verify(inputs, options, inputs.dout().isPresent() ? Call.allGradients(inputs, options) : Set.of());
    }

    public Verdict verify(Inputs inputs, Options options, Set<Gradient> wanted) {
        Call call = Call.of(inputs, options, wanted);
        return verify(inputs, options, call.newResult(), call.newGradients(wanted));
    }

    /** Verifies a call into the caller's tensors, which then hold its results. */
    public Verdict verify(Inputs inputs, Options options, Result result, Gradients gradients) {
        Set<Gradient> wanted = gradients.present();
        Call call = Call.of(inputs, options, wanted);
        call.requireInputs(false);
        Engine engine = options.engine();
        try {
            Route route = planner.route(call.problem(), options);
            engine = route.engine();
            Map<Slot, Tensor> outputs = call.targets(result, gradients);
            outputs.values().forEach(output -> Copier.fill(output, UNWRITTEN));
            route.run(outputs);
            call.deliver(outputs, Outputs.of(result, gradients));
            return Verdict.of(engine, new Judge(unsummarized(inputs, options, wanted)).judge(outputs));
        } catch (RefusalException refusal) {
            return new Verdict(Status.REFUSED, engine, String.join("; ", refusal.reasons()), List.of());
        } catch (AttentionException fault) {
            return new Verdict(Status.FAILED, engine, String.valueOf(fault.getMessage()), List.of());
        }
    }

    /** Describes a call with its mask as it was given, so that the reference relies on no summary. */
    static Problem unsummarized(Inputs inputs, Options options, Set<Gradient> wanted) {
        return Call.of(inputs, options.withEngine(Engine.REFERENCE), wanted).problem();
    }
}
