package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import java.util.List;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;

/** Draws problems and tilings, and holds every engine that is present against the reference. */
class EnginePropertiesTest {
    @Property(seed = "20261225", shrinking = ShrinkingMode.OFF, edgeCases = EdgeCasesMode.NONE)
    void everyEngineAgreesWithTheReference(@ForAll("recipes") Recipe recipe, @ForAll int tiling) {
        Inputs inputs = recipe.inputs();
        for (Engine engine : Backends.ALL.stream().map(Backend::engine).toList()) {
            if (engine != Engine.REFERENCE && !Backends.of(engine).devices().isEmpty()) {
                Options options = withLegalTiling(inputs, recipe.options().withEngine(engine), tiling);
                Verdict verdict = Verifier.INSTALLED.verify(inputs, options);
                boolean mayRefuse = engine == Engine.TENSOR_CORE && inputs.q().type() == DataType.FLOAT32;
                assertThat(verdict.status())
                        .as("%s with %s: %s", recipe, options, verdict.message())
                        .isEqualTo(mayRefuse ? Verdict.Status.REFUSED : Verdict.Status.PASSED);
            }
        }
    }

    @Provide
    Arbitrary<Recipe> recipes() {
        Arbitrary<Integer> lengths = Arbitraries.integers().between(0, 200);
        Arbitrary<Integer> headSizes = Arbitraries.oneOf(
                Arbitraries.of(64, 128), Arbitraries.integers().between(1, 90));
        Arbitrary<Integer> few = Arbitraries.integers().between(1, 3);
        Arbitrary<Recipe.Sizes> sizes = Combinators.combine(
                        few, few, few, lengths, lengths, headSizes, headSizes, Arbitraries.of(1, 5, 16, 64))
                .as((batch, group, keyHeads, queries, keys, headSize, valueSize, pageSize) -> new Recipe.Sizes(
                        batch,
                        group * keyHeads,
                        keyHeads,
                        queries,
                        keys,
                        headSize,
                        batch == 1 ? valueSize : headSize,
                        pageSize));
        Arbitrary<Set<Trait>> traits = Arbitraries.of(Trait.class).set().ofMaxSize(8);
        return Combinators.combine(
                        Arbitraries.of(DataType.FLOAT32, DataType.FLOAT16, DataType.BFLOAT16),
                        sizes,
                        traits,
                        Arbitraries.of(true, false))
                .as((type, size, drawn, backward) -> {
                    var recipe = new Recipe(type, size, drawn).forwardOnly();
                    boolean forwardOnly =
                            drawn.stream().anyMatch(Set.of(Trait.PAGED, Trait.F32_QUERY, Trait.NAN_QUERY)::contains);
                    return backward && !forwardOnly ? recipe.with(Trait.BACKWARD) : recipe;
                });
    }

    /** Picks among the engine's default and those of its candidates that it does not refuse. */
    private static Options withLegalTiling(Inputs inputs, Options options, int pick) {
        var backend = Backends.of(options.engine());
        Device device = backend.devices().getFirst();
        Problem problem = describe(inputs, options);
        if (pick % 4 == 0
                || problem.isEmpty()
                || !backend.refusals(problem, device).isEmpty()) {
            return options;
        }
        List<Options> legal = backend.candidates(problem, device).stream()
                .map(options::withTiling)
                .filter(tiled ->
                        backend.refusals(describe(inputs, tiled), device).isEmpty())
                .toList();
        return legal.get(Math.floorMod(pick / 4, legal.size()));
    }

    private static Problem describe(Inputs inputs, Options options) {
        return Call.of(inputs, options, inputs.dout().isPresent() ? Call.allGradients(inputs) : Set.of())
                .problem();
    }
}
