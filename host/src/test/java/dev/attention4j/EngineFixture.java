package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import java.util.Set;

/** The engine that {@link Conformance} tests, and the means to call it. */
public abstract class EngineFixture {
    static final int HEAD_SIZE = 16;

    /** Adds the engine, and perhaps a device or tiling, to a test's options. */
    protected abstract Options where(Options options);

    /** Returns the planner that has the engine; a simulated one needs its own. */
    protected Planner planner() {
        return Planner.INSTALLED;
    }

    /** Returns the most {@link Recipe#work} in a case that runs at its full size. Any limit also makes the other tests tiny. */
    protected long workLimit() {
        return Long.MAX_VALUE;
    }

    final boolean isSlow() {
        return workLimit() < Long.MAX_VALUE;
    }

    final Engine engine() {
        return where(Options.defaults()).engine();
    }

    /** Returns whether a case concerns these kernels, and not only others that have a suite of their own. */
    protected boolean covers(Recipe recipe) {
        return true;
    }

    /** Returns how many times as long as others a case takes for its work. */
    protected int cost(Recipe recipe) {
        return 1;
    }

    /** Returns whether the engine must run a case, and not refuse it. */
    protected boolean takes(Recipe recipe) {
        return true;
    }

    /** Returns the type in which an error shows most, or on tensor cores the one that all their kernels take. */
    final DataType type() {
        return engine() == Engine.TENSOR_CORE ? DataType.FLOAT16 : DataType.FLOAT32;
    }

    final Recipe recipe(int queries, int keys) {
        return Recipe.of(type(), queries, keys, HEAD_SIZE);
    }

    final Route route(Inputs inputs, Options options, Set<Gradient> wanted) {
        return planner().route(Call.of(inputs, where(options), wanted).problem(), where(options));
    }

    final Result forward(Inputs inputs, Options options) {
        Call call = Call.of(inputs, options, Set.of());
        Result result = call.newResult();
        route(inputs, options, Set.of()).run(call.targets(result));
        return result;
    }

    final PreparedAttention prepare(Inputs capacity, Options options, Set<Gradient> gradients) {
        return new PreparedAttention(planner(), capacity, where(options), gradients);
    }

    final void assertPasses(Inputs inputs, Options options) {
        assertPassed(new Verifier(planner()).verify(inputs, where(options)));
    }

    final void assertRight(Inputs inputs, Options options, Result result, Gradients gradients) {
        Call call = Call.of(inputs, options.withEngine(Engine.REFERENCE), gradients.present());
        assertPassed(Verdict.of(engine(), new Judge(call.problem()).judge(call.targets(result, gradients))));
    }

    /** Requires a pass, or a refusal of what the engine does not take. */
    final void assertAsExpected(Recipe recipe, Verdict verdict) {
        assertThat(verdict.status())
                .as("%s: %s", recipe, verdict.message())
                .isEqualTo(takes(recipe) ? Verdict.Status.PASSED : Verdict.Status.REFUSED);
    }

    static void assertPassed(Verdict verdict) {
        assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
    }
}
