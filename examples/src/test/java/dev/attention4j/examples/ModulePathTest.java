package dev.attention4j.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A user's own module, compiled and run against the library as Maven built it. */
class ModulePathTest {
    private static final String LIBRARY = path("host", "tornado-kernels", "tensor-core-kernels");
    private static final String PROGRAM = """
            package app;

            import dev.attention4j.*;

            public class Main {
                public static void main(String[] args) {
                    float[] zeros = {0, 0}, v = {4, 8};
                    System.out.println("out " + Attention.forward(zeros, zeros, v, 1, 1, 1, Options.defaults())[0]);
                    float[] shift = {Float.NEGATIVE_INFINITY, 0};
                    Options scored = Options.defaults().withScore((s, b, h, p, j) -> s + shift[key(j)]);
                    System.out.println("scored " + Attention.forward(zeros, zeros, v, 1, 1, 1, scored)[0]);
                }

                private static int key(int j) {
                    return j % 2;
                }
            }
            """;

    @TempDir
    static Path app;

    @BeforeAll
    static void compilesWithNoWarningAndNoTornadoVm() throws Exception {
        Path module = Files.writeString(app.resolve("module-info.java"), "module app { requires dev.attention4j; }");
        Path main = Files.writeString(app.resolve("Main.java"), PROGRAM);

        assertThat(run("javac", "-Xlint:all", "-p", LIBRARY, "-d", app, module, main))
                .isEmpty();
    }

    @Test
    void runsWithAndWithoutTheVectorApi() throws Exception {
        String modules = LIBRARY + File.pathSeparator + app;

        assertThat(run("java", "-p", modules, "-m", "app/app.Main"))
                .contains("out 6.0", "scored 8.0", "the Vector API is off");
        assertThat(run("java", "--add-modules=jdk.incubator.vector", "-p", modules, "-m", "app/app.Main"))
                .contains("out 6.0", "scored 8.0")
                .doesNotContain("the Vector API is off");
    }

    @Test
    void needsNothingButTheBaseOfJava() throws Exception {
        String modules = LIBRARY + File.pathSeparator + app;

        assertThat(run("java", "--limit-modules=java.base", "-cp", modules, "app.Main"))
                .contains("out 6.0");
        assertThat(run("java", "--limit-modules=app", "-p", modules, "-m", "app/app.Main"))
                .contains("out 6.0");
    }

    @Test
    void recordsEventsOnlyOnceTheFlightRecorderRuns() throws Exception {
        String modules = LIBRARY + File.pathSeparator + app;
        Path file = app.resolve("run.jfr");

        assertThat(run("java", "-verbose:class", "-p", modules, "-m", "app/app.Main"))
                .contains("events.Trace")
                .doesNotContain("events.RunEvent");
        run("java", "-XX:StartFlightRecording=filename=" + file, "-p", modules, "-m", "app/app.Main");
        assertThat(RecordingFile.readAllEvents(file))
                .anyMatch(event -> event.getEventType().getName().equals("dev.attention4j.Run"));
    }

    @Test
    void runsItsKernelsInTheModuleOfTornadoVm() throws Exception {
        String modules = LIBRARY + File.pathSeparator + path("tornado-sim");

        assertThat(run(
                        "java",
                        "-p",
                        modules,
                        "--add-modules=ALL-MODULE-PATH",
                        "-cp",
                        path("examples"),
                        Rotary.class.getName()))
                .contains("largest difference");
    }

    @Test
    void showsUsersOnlyThePublicPackages() {
        var library = ModuleFinder.of(Path.of(path("host")))
                .find("dev.attention4j")
                .orElseThrow()
                .descriptor();

        assertThat(library.exports())
                .filteredOn(export -> !export.isQualified())
                .extracting(export -> export.source())
                .containsExactlyInAnyOrder("dev.attention4j", "dev.attention4j.tornado");
    }

    private static String path(String... modules) {
        return Stream.of(modules)
                .map(module -> "../" + module + "/target/classes")
                .collect(joining(File.pathSeparator));
    }

    /** Runs one of this JDK's tools, which must succeed, and returns all that it printed. */
    private static String run(String tool, Object... arguments) throws IOException, InterruptedException {
        List<String> command = Stream.concat(
                        Stream.of(Path.of(System.getProperty("java.home"), "bin", tool)), Stream.of(arguments))
                .map(Object::toString)
                .toList();
        var builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        Process process = builder.start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }
}
