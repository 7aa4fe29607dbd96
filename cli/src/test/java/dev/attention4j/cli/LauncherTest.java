package dev.attention4j.cli;

import static dev.attention4j.cli.files.Samples.npy;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.cli.bench.Machine;
import dev.attention4j.cli.files.Samples;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.tuning.TuningFile;
import dev.attention4j.internal.tuning.TuningKey;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Runs the launcher in a process of its own, laid out as in the archive and reached through a link on the PATH. */
@EnabledOnOs(OS.LINUX)
@Timeout(120)
class LauncherTest {
    @TempDir
    Path folder;

    private Path home;

    @BeforeEach
    void unpack() throws IOException {
        home = folder.resolve("attn home");
        Path launcher = Files.copy(
                Path.of("../attn"), Files.createDirectories(home.resolve("bin")).resolve("attn"), COPY_ATTRIBUTES);
        Files.createSymbolicLink(Files.createDirectory(folder.resolve("links")).resolve("attn"), launcher);
        var manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes()
                .put(
                        Attributes.Name.CLASS_PATH,
                        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                                .map(entry -> Path.of(entry).toUri().toString())
                                .collect(Collectors.joining(" ")));
        Path jar = Files.createDirectory(home.resolve("lib")).resolve("all.jar");
        new JarOutputStream(Files.newOutputStream(jar), manifest).close();
        Samples.save(folder.resolve("x.npy"), npy("<f4", "2000, 4", new double[8000]));
    }

    @Test
    void takesAccentsInAnAsciiLocale() throws Exception {
        shell(
                        "e=$(printf '\\303\\251'); mv x.npy \"$e x.npy\"; x=\"$e x.npy\"; "
                                + "LC_ALL=C attn run \"q=$x\" \"k=$x\" \"v=$x\" -o \"$e.npy\" && test -s \"$e.npy\" && rm \"$x\" \"$e.npy\"")
                .succeeded();
    }

    @Test
    void leavesTheOldOutputWhenThereIsNoRoomForTheNew() throws Exception {
        Path output =
                Files.writeString(Files.createDirectory(folder.resolve("out")).resolve("out.npz"), "old");

        shell("ulimit -f 8; ATTN_OPTS=-XX:-UsePerfData attn run q=x.npy k=x.npy v=x.npy -o out/out.npz")
                .ended(1, "attn: cannot write out/out.npz: File too large");

        assertThat(output).hasContent("old");
        assertThat(output.getParent().toFile().list()).containsExactly("out.npz");
    }

    @Test
    void saysWhenThereIsNoRoomForItsResults() throws Exception {
        shell("ulimit -f 1; ATTN_OPTS=-XX:-UsePerfData attn verify --list >names")
                .ended(1, "cannot write to standard output: File too large");
        shell("attn --version >/dev/full").ended(1, "cannot write to standard output: No space left on device");
    }

    @Test
    void saysNothingWhenItsReaderHasLeft() throws Exception {
        assertThat(shell("attn --help | true").err()).doesNotContain("attn:");
    }

    @Test
    void printsTheRowsSoFarWhenInterrupted() throws Exception {
        Process process = start("exec attn tune --engine=cpu --shape=1,1,64,8 --seconds=0.3 --format=json");
        BufferedReader messages = process.errorReader(UTF_8);
        assertThat(messages.lines().anyMatch(line -> line.contains("FLOP/s"))).isTrue();

        process.toHandle().destroy();

        assertThat(messages.lines()).anyMatch(line -> line.contains("interrupted"));
        var outcome = new Outcome(0, new String(process.getInputStream().readAllBytes(), UTF_8), "");
        assertThat(process.waitFor()).isNotZero();
        assertThat(outcome.column("status")).isNotEmpty().containsOnly("ok");
        assertThat(folder.resolve("tuning.txt")).doesNotExist();
    }

    @Test
    void plansBothPassesWithTheTuningFile() throws Exception {
        Tensor rows = Tensor.placeholder(DataType.FLOAT32, 1, 1, 64, 8);
        Inputs inputs = Inputs.of(rows, rows, rows);
        Problem training = Call.of(inputs, Options.defaults(), Call.allGradients(inputs, Options.defaults()))
                .problem();
        var file = new TuningFile(folder.resolve("tuning.txt"));
        file.record(TuningKey.of(training, Machine.host()), new Tiling(24, 32, 1, 1, 1));
        file.record(TuningKey.ofBackward(training, Machine.host()), new Tiling(16, 40, 1, 1, 1));

        Outcome outcome = shell("attn explain --engine=cpu --shape=1,1,64,8 --pass=both");

        assertThat(outcome.succeeded().out())
                .containsPattern("--block-m=24 .*\\(tuned\\)")
                .contains("--backward-tiling=16,40,1,1 (tuned)");
    }

    @Test
    void saysWhatIsWrongWithTornadovmHome() throws Exception {
        shell("TORNADOVM_HOME=nowhere attn devices").ended(2, "TORNADOVM_HOME is nowhere, which is no folder");
        shell("TORNADOVM_HOME=links attn devices").ended(2, "has no share/java/tornado");
        Files.createDirectories(folder.resolve("sdk/share/java/tornado"));
        shell("TORNADOVM_HOME=sdk attn devices").ended(2, "run tornado --generate-argfile");
        Files.writeString(folder.resolve("sdk/tornado-argfile"), "--module-path .:old/share/java/tornado\n");
        shell("TORNADOVM_HOME=sdk attn devices").ended(2, "names old/share/java/tornado, which is gone");
    }

    @Test
    void handsTheSdksFlagsAndOurSettingsToTheJvm() throws Exception {
        Files.createDirectories(folder.resolve("sdk/share/java/tornado"));
        Files.writeString(folder.resolve("sdk/tornado-argfile"), "-Dfrom.sdk=yes\n");
        Files.writeString(home.resolve("tornado.properties"), "# A reason\n\nour.flags=-a -b");

        Outcome outcome = shell("TORNADOVM_HOME=sdk ATTN_OPTS=-XshowSettings:properties attn --version")
                .succeeded();

        assertThat(outcome.err()).contains("from.sdk = yes", "our.flags = -a -b");
        assertThat(outcome.out()).matches("attn \\d+\\.\\d+\\.\\d+\\S*\n");
    }

    @Test
    void namesGraalsOptionsAsTornadovm6Does() throws Exception {
        Files.createDirectories(folder.resolve("sdk/share/java/tornado"));
        Files.createFile(folder.resolve("sdk/tornado-argfile"));
        Files.writeString(home.resolve("tornado.properties"), "jdk.graal.Option=1\n");
        String showSettings = "TORNADOVM_HOME=sdk ATTN_OPTS=-XshowSettings:properties attn --version";
        assertThat(shell(showSettings).succeeded().err()).contains(" jdk.graal.Option = 1");

        Path graal = Files.createDirectories(folder.resolve("sdk/share/java/graalJars"));
        Files.createFile(graal.resolve("tornado-graal-23.1.0.jar"));

        assertThat(shell(showSettings).succeeded().err()).contains(" graal.Option = 1");
    }

    private Outcome shell(String script) throws IOException, InterruptedException {
        Process process = start("{ " + script + "; } 2>messages");
        String out = new String(process.getInputStream().readAllBytes(), UTF_8);
        return new Outcome(process.waitFor(), out, Files.readString(folder.resolve("messages")));
    }

    private Process start(String script) throws IOException {
        var builder = new ProcessBuilder("bash", "-c", script).directory(folder.toFile());
        builder.environment().remove("TORNADOVM_HOME");
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment()
                .put("ATTENTION4J_TUNING", folder.resolve("tuning.txt").toString());
        builder.environment().merge("PATH", folder.resolve("links").toString(), (old, links) -> links + ":" + old);
        return builder.start();
    }
}
