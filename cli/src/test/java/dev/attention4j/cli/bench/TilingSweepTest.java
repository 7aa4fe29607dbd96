package dev.attention4j.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.plan.Planner;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import org.junit.jupiter.api.Test;

class TilingSweepTest {
    private static final int CRASHES = 32;
    private static final int DOES_NOTHING = 64;

    @Test
    void neitherTimesNorChoosesATilingThatFails() {
        var workload = Workload.of(
                Shape.of(1, 2, 100, 16), DataType.FLOAT32, Options.defaults().withEngine(Engine.CPU));
        var ranges = new TilingSweep.Ranges(
                Choices.parse("32..128"), Choices.parse("32"), Choices.ANY, Choices.ANY, Choices.ANY);
        Map<String, Row> rows = new HashMap<>();

        try (var bench = new Bench(new Planner(List.of(faultyCpu())), OptionalDouble.of(0.001))) {
            var sweep = new TilingSweep(bench, workload, ranges);
            sweep.run(Double.POSITIVE_INFINITY, row -> rows.put(row.text(Field.BLOCK_M), row));

            assertThat(sweep.winner().orElseThrow().blockM()).isNotIn(CRASHES, DOES_NOTHING);
        }
        assertThat(rows.get("32").text(Field.REASON)).isEqualTo("the launch failed");
        assertThat(rows.get("64").text(Field.REASON)).contains("times the error allowed");
        assertThat(List.of(rows.get("32"), rows.get("64")))
                .allMatch(row -> Status.FAILED.isOf(row) && !row.has(Field.MEDIAN_MS));
        assertThat(Status.OK.isOf(rows.get("128"))).isTrue();
    }

    private static Backend faultyCpu() {
        Backend cpu = Backends.of(Engine.CPU);
        return proxy(Backend.class, (_, method, arguments) -> {
            Object result = method.invoke(cpu, arguments);
            return result instanceof Session session ? faulty(session, (Tiling) arguments[2]) : result;
        });
    }

    private static Session faulty(Session session, Tiling tiling) {
        return proxy(Session.class, (_, method, arguments) -> {
            boolean forward = method.getName().equals("enqueue");
            if (forward && tiling.blockM() == CRASHES) {
                throw new AttentionException("the launch failed");
            }
            return forward && tiling.blockM() == DOES_NOTHING ? null : method.invoke(session, arguments);
        });
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }
}
