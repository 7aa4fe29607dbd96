package dev.attention4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;

class ProgressTest {
    @Test
    void drawsABarAndWipesIt() {
        var screen = new StringWriter();

        try (var progress = new Progress(new PrintWriter(screen), "measuring", 4)) {
            progress.step();
        }

        assertThat(screen.toString())
                .contains("measuring", "1/4")
                .doesNotContain("\n")
                .endsWith("    \r");
    }
}
