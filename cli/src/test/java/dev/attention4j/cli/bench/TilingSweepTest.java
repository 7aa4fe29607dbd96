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
import dev.attention4j.internal.tuning.Tuning;
import dev.attention4j.internal.tuning.TuningFile;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TilingSweepTest {
    private static final int CRASHES = 32;
    private static final int DOES_NOTHING = 64;

    private static final MadeUpWorkload WORKLOAD = MadeUpWorkload.of(
            Shape.of(1, 2, 100, 16), DataType.FLOAT32, Options.defaults().withEngine(Engine.CPU));

    private static final TilingSweep.Ranges RANGES = new TilingSweep.Ranges(
            Choices.parse("32..128"), Choices.parse("32"), Choices.ANY, Choices.ANY, Choices.ANY);

    private final Bench bench = new Bench(new Planner(List.of(faultyCpu())), OptionalDouble.of(0.001));
    private final List<String> messages = new ArrayList<>();
    private TuningFile file;

    @BeforeEach
    void useATuningFileOfOurOwn(@TempDir Path folder) {
        file = new TuningFile(folder.resolve("new folder/tuning.txt"));
    }

    @AfterEach
    void freeTheData() {
        bench.close();
    }

    @Test
    void neitherTimesNorChoosesATilingThatFails() {
        TilingSweep sweep = sweep(WORKLOAD);
        Map<String, Row> rows = new HashMap<>();

        Decision<Tiling> decision = sweep.run(Double.POSITIVE_INFINITY, _ -> {});
        sweep.rows().forEach(row -> rows.put(row.text(Field.BLOCK_M), row));

        assertThat(((Decision.Final<Tiling>) decision).challenger().blockM()).isEqualTo(128);
        assertThat(rows.get("32").text(Field.REASON)).isEqualTo("the launch failed");
        assertThat(rows.get("64").text(Field.REASON)).contains("times the error allowed");
        assertThat(List.of(rows.get("32"), rows.get("64")))
                .allMatch(row -> Status.FAILED.isOf(row) && !row.has(Field.MEDIAN_MS));
        assertThat(rows.get("128")).matches(row -> Status.OK.isOf(row) && row.has(Field.GAIN_LOW));
    }

    @Test
    void changesTheTuningFileOnlyByWhatIsClearOfTheNoise() {
        var winner = new Tiling(128, 32, 1, 1, 1);

        conclude(WORKLOAD, Decision.of(winner, new Gain(0.3, -0.01, 0.5)));
        assertThat(messages.getLast()).contains("too noisy to tell", "30.0% longer", "-1.0% to +50.0%");
        assertThat(file.path()).doesNotExist();

        conclude(WORKLOAD, Decision.of(winner, new Gain(0.1, 0.01, 0.2)));
        assertThat(messages.getLast()).isEqualTo("saved 128/32/1/1/1 in " + file.path());
        assertThat(file.path())
                .content()
                .contains("| forward f32 d=16 heads<=2 queries<=128 keys<=128 | block-m=128 block-n=32 ");

        conclude(WORKLOAD, Decision.of(winner, new Gain(0, -0.3, 0.3)));
        assertThat(file.read()).containsValue(winner);

        conclude(WORKLOAD, Decision.of(winner, new Gain(-0.1, -0.2, 0.01)));
        assertThat(messages.getLast()).startsWith("removed");
        assertThat(file.read()).isEmpty();
    }

    @Test
    void sweepsAndSavesBackwardsTilesApartFromForwards() {
        Workload backward = WORKLOAD.withPass(TimedPass.BACKWARD);
        TilingSweep sweep = sweep(backward);

        sweep.run(Double.POSITIVE_INFINITY, _ -> {});
        conclude(backward, Decision.of(new Tiling(32, 32, 1, 1, 1), new Gain(0.1, 0.05, 0.2)));

        assertThat(sweep.rows())
                .as("the faults lie in forward's tiles")
                .allMatch(Status.OK::isOf)
                .extracting(row -> row.text(Field.BLOCK_M))
                .contains("32", "64", "128");
        assertThat(file.path())
                .content()
                .contains("version 1", "| backward f32 d=16 heads<=2 queries<=128 keys<=128 | block-m=32 ");
    }

    private TilingSweep sweep(Workload workload) {
        return new TilingSweep(bench, workload, RANGES, Tuning.of(file));
    }

    private void conclude(Workload workload, Decision<Tiling> decision) {
        new Conclusion(sweep(workload), Optional.of(file), messages::add).draw(decision);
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
            boolean runs = method.getName().equals("enqueue");
            if (runs && tiling.blockM() == CRASHES) {
                throw new AttentionException("the launch failed");
            }
            return runs && tiling.blockM() == DOES_NOTHING ? null : method.invoke(session, arguments);
        });
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }
}
