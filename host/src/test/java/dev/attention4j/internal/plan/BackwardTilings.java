package dev.attention4j.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import java.util.List;
import java.util.SequencedMap;
import java.util.Set;

/** What the tests of each engine ask of backward's own tiles. The inputs have a dout. */
public record BackwardTilings(Planner planner, Inputs inputs, Options options) {
    public List<Tiling> candidates() {
        Route route = route(options);
        return route.target().backend().backwardCandidates(route.problem(), route.device());
    }

    /** Asserts that the plan takes a tiling for backward alone, and that the results are right. */
    public void assertRight(Tiling tiling) {
        Options asked = options.withBackwardTiling(tiling);
        Verdict verdict = new Verifier(planner).verify(inputs, asked);

        assertThat(verdict.status()).as(tiling + ": " + verdict.message()).isEqualTo(Verdict.Status.PASSED);
        assertThat(route(asked).tiling()).isEqualTo(route(options).tiling());
        assertThat(route(asked).backwardTiling())
                .hasValueSatisfying(chosen -> assertThat(tiling.orElse(chosen)).isEqualTo(chosen));
    }

    /** Returns the time of each kernel of forward and backward. */
    public SequencedMap<String, Double> profile(Tiling tiling) {
        Route route = route(options.withBackwardTiling(tiling));
        Problem problem = route.problem();
        try (ResidentCall call = route.open()) {
            call.load(problem, problem.inputSlots());
            return call.profile(Set.of(Pass.FORWARD, Pass.BACKWARD));
        }
    }

    private Route route(Options asked) {
        return planner.route(Call.of(inputs, asked, Call.allGradients(inputs)).problem(), asked);
    }
}
