package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.tensorcore.TensorCoreBackend;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlightRecorderTest {
    @Test
    void aCallIsPlannedCompiledCopiedAndRun(@TempDir Path folder) throws IOException {
        var card = new SimulatedCuda(Cards.shrunk(Cards.A100, 1));
        var calls = new Calls(new Planner(List.of(new TensorCoreBackend(() -> card))));
        Inputs inputs = Recipe.of(DataType.FLOAT16, 4, 4, 8).heads(1, 1, 1).inputs();
        Path file = folder.resolve("call.jfr");
        try (var recording = new Recording()) {
            recording.start();
            calls.forward(inputs, Options.defaults());
            recording.dump(file);
        }

        Map<String, List<RecordedEvent>> events = RecordingFile.readAllEvents(file).stream()
                .filter(event -> event.getThread() != null
                        && event.getThread().getJavaThreadId()
                                == Thread.currentThread().threadId())
                .collect(Collectors.groupingBy(event -> event.getEventType().getName()));

        assertThat(events.get("dev.attention4j.Plan").getFirst().getString("plan"))
                .startsWith("tensor-core on A100");
        assertThat(events.get("dev.attention4j.Compile"))
                .anyMatch(event -> event.getString("kernel").startsWith("Forward"));
        assertThat(events.get("dev.attention4j.Copy"))
                .extracting(event -> event.getLong("bytes"))
                .containsExactly(3L * 4 * 8 * Short.BYTES, 4L * 8 * Short.BYTES + 4 * Float.BYTES);
        assertThat(events.get("dev.attention4j.Run").getFirst().getString("problem"))
                .contains("4 queries, 4 keys");
    }
}
