package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static dev.attention4j.cli.files.Samples.npy;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutputFilesTest {
    private static final String QUICK = " --engine=cpu --seconds=0.001 --shape=1,1,8,8";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "x.npy | run q=IN k=IN v=IN -o OUT",
                "q.npy | run IN k=IN v=IN --output=OUT",
                "x.png | explain q=IN k=IN v=IN --image=OUT",
                "r.json | report IN -o OUT",
                "r.json | bench --with=IN --json=OUT" + QUICK,
                "r.json | bench --with=IN --report=OUT" + QUICK,
                "r.json | tune --no-save --list --with=IN --report=OUT" + QUICK
            })
    void noCommandReplacesAnInputUnderAnyName(String name, String command) throws IOException {
        byte[] contents = name.endsWith(".json") ? new byte[] {'[', ']'} : npy("<f4", "1, 1", 1);
        Path file = Files.write(folder.resolve(name), contents);
        Path inner = Files.createDirectory(folder.resolve("inner"));
        List<Path> names = List.of(
                file,
                Path.of("").toAbsolutePath().relativize(file),
                inner.resolve("..").resolve(name),
                Files.createSymbolicLink(inner.resolve(name), Path.of("..", name)),
                Files.createLink(Files.createDirectory(folder.resolve("hard")).resolve(name), file),
                Files.createSymbolicLink(folder.resolve("here"), folder).resolve(name));

        for (Path other : names) {
            run(command, file, other).ended(2, "would replace the input");
            run(command, other, file).ended(2, "would replace the input");
            assertThat(other).hasBinaryContent(contents);
        }
    }

    @Test
    void twoOutputsAreNotOneFileEvenBeforeItExists() throws IOException {
        Path file = folder.resolve("new");
        Path link = Files.createSymbolicLink(folder.resolve("link"), file);

        for (Path other : List.of(file, link, folder.resolve("./new"))) {
            run("bench --json=IN --report=OUT" + QUICK, file, other).ended(2, "would replace the other output");
        }
        assertThat(file).doesNotExist();
    }

    @Test
    void resultsDoNotReplaceTheTuningFile() throws IOException {
        Path file = Files.writeString(folder.resolve("tuning.txt"), "kept");
        System.setProperty("attention4j.tuning", file.toString());
        try {
            attn("tune" + QUICK, "--json", file).ended(2, "would replace the tuning file");
        } finally {
            System.clearProperty("attention4j.tuning");
        }
        assertThat(file).hasContent("kept");
    }

    private static Outcome run(String command, Path in, Path out) {
        List<String> words = List.of(command.split(" "));
        return attn(
                words.getFirst(),
                words.stream()
                        .skip(1)
                        .map(word -> word.endsWith("IN")
                                ? word.replace("IN", in.toString())
                                : word.replace("OUT", out.toString()))
                        .toArray());
    }
}
