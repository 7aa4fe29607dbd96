package dev.attention4j.internal.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Options;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.ResidentCall;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Slot;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The simulator injects the faults, so these tests do not run on the SDK. */
@DisabledIfEnvironmentVariable(named = "TORNADOVM_HOME", matches = ".+")
class FaultsTest {
    private static final Recipe RECIPE = Recipe.of(DataType.FLOAT32, 17, 20, 4).with(Trait.BACKWARD, Trait.MASK);

    private final Planner planner = Cards.planner(Cards.present());
    private final Route route = Cards.route(planner, RECIPE.inputs(), options(), Set.of(Gradient.Q, Gradient.K));
    private final Footprint room = room();

    @AfterEach
    void stopInjecting() {
        System.clearProperty("tornado.sim.failLaunch");
        System.clearProperty("tornado.sim.failCompile");
    }

    @ParameterizedTest
    @ValueSource(strings = {"mask", "forward", "deltas", "dk"})
    void aLaunchThatFailsSilentlyIsAnErrorAndTheNextCallWorks(String kernel) {
        System.setProperty("tornado.sim.failLaunch", kernel);
        assertThat(verify().message()).startsWith("kernel " + kernel + " did not run");
        assertThat(room()).isEqualTo(room);
        stopInjecting();
        assertThat(verify().status()).isEqualTo(Verdict.Status.PASSED);
    }

    @Test
    void anEarlierReceiptDoesNotHideAFailedLaunch() {
        try (ResidentCall resident = route.open()) {
            resident.load(route.problem(), route.problem().inputSlots());
            resident.forward();
            System.setProperty("tornado.sim.failLaunch", "forward");
            assertThatThrownBy(resident::forward).isInstanceOf(AttentionException.class);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"allocate", "dq"})
    void aKernelThatDoesNotCompileIsAnErrorThatKeepsNoMemory(String kernel) {
        System.setProperty("tornado.sim.failCompile", kernel);
        assertThatThrownBy(route::open)
                .isInstanceOf(AttentionException.class)
                .hasMessageContaining("unable to compile");
        assertThat(room()).isEqualTo(room);
    }

    @Test
    void anOpenSessionTakesItsFootprintFromTheRoom() {
        try (ResidentCall _ = route.open()) {
            assertThat(room().bytes()).isEqualTo(room.bytes() - route.memoryBytes());
        }
        assertThat(room()).isEqualTo(room);
    }

    @Test
    void anInterruptStaysSetAndBreaksNothing() {
        try (ResidentCall resident = route.open()) {
            Thread.currentThread().interrupt();
            resident.load(route.problem(), Set.of(Slot.Q));
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    private Verdict verify() {
        return new Verifier(planner).verify(RECIPE.inputs(), options());
    }

    private Footprint room() {
        return route.target().backend().room(route.device());
    }

    private static Options options() {
        return Options.defaults().withEngine(Engine.TORNADO).withTiling(Tiling.AUTO.withBlocks(16, 16));
    }
}
