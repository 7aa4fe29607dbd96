package dev.attention4j.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class PlannerTest {
    private static final Options AUTO = Options.defaults();
    private static final List<String> REASONS = List.of("one reason", "another");
    private static final Problem PROBLEM = Call.of(
                    Recipe.of(DataType.FLOAT32, 200, 9, 8).inputs(), AUTO, Set.of())
            .problem();

    private final SmallDevice refusing = new SmallDevice(Engine.TENSOR_CORE, Footprint.UNLIMITED, REASONS);
    private final Planner planner =
            new Planner(List.of(refusing, SmallDevice.with(Footprint.ofBytes(10_000)), Backends.of(Engine.CPU)));

    @Test
    void autoTakesTheFirstEngineThatRunsAndSaysWhyNotTheOthers() {
        Route route = planner.route(PROBLEM, AUTO);
        assertThat(route.engine()).isEqualTo(Engine.TORNADO);
        assertThat(route.passedOver()).isEqualTo(Map.of(Engine.TENSOR_CORE, REASONS));
    }

    @Test
    void anEngineOrDeviceAskedForByNameNeverFallsBack() {
        for (Options named : List.of(AUTO.withEngine(Engine.TENSOR_CORE), AUTO.withDevice(refusing.id()))) {
            assertThatExceptionOfType(RefusalException.class)
                    .isThrownBy(() -> planner.route(PROBLEM, named))
                    .satisfies(refusal -> assertThat(refusal.reasons()).isEqualTo(REASONS));
        }
    }

    @Test
    void logsOnceForEachGpuEngineWhenItEndsOnTheCpu() {
        List<String> messages = new ArrayList<>();
        Logger logger = Logger.getLogger("dev.attention4j");
        logger.setFilter(entry -> !messages.add(entry.getMessage()));
        try {
            planner.route(PROBLEM, AUTO);
            assertThat(messages).isEmpty();
            for (int call = 0; call < 3; call++) {
                assertThat(planner.route(PROBLEM, AUTO, Planner.Residence.DEVICE)
                                .engine())
                        .isEqualTo(Engine.CPU);
            }
        } finally {
            logger.setFilter(null);
        }
        assertThat(messages).hasSize(2);
        assertThat(messages.getFirst()).endsWith("tensor-core: one reason; another");
        assertThat(messages.getLast()).contains("it must lie on the device whole");
    }
}
