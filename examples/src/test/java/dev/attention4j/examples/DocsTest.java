package dev.attention4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compiles and runs the Java in each page of the manual, and follows its links. A page's blocks make one program, in
 * order; a block that starts with {@code static} is a member of its class, and runs only if called.
 */
class DocsTest {
    private static final Path ROOT = Path.of("..");
    private static final Pattern JAVA = Pattern.compile("^```java\\R(.*?)^```", Pattern.MULTILINE | Pattern.DOTALL);
    private static final Pattern IMPORT = Pattern.compile("^import .*$", Pattern.MULTILINE);
    private static final Pattern LINK = Pattern.compile("]\\(([^)#:]+)[)#]");

    static List<Path> pages() throws IOException {
        try (Stream<Path> top = Files.list(ROOT);
                Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
            return Stream.concat(Stream.concat(top, docs), Stream.of(ROOT.resolve("examples/README.md")))
                    .filter(page -> page.toString().endsWith(".md"))
                    .sorted()
                    .toList();
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void itsJavaCompilesAndRuns(Path page, @TempDir Path folder) throws Exception {
        run(Files.readString(page), folder);
    }

    /** With equal scores a row's lse counts its keys. The counts are for queries 0, 17 and 254. */
    @Test
    void theRecipesOfFunctionsShowTheKeysThatTheySay(@TempDir Path folder) throws Exception {
        run(Files.readString(ROOT.resolve("docs/functions.md")) + """
                ```java
                rel[0][31] = Float.NEGATIVE_INFINITY;
                List<Long> counts = Stream.of(t5, neighbourhood, prefixLm, documents, chunked, streaming, tree)
                        .flatMap(recipe -> Stream.of(0, 17, 254).map(row -> Attention.forward(inputs, recipe).lse().get(0, 0, row)))
                        .map(lse -> Math.round(Math.exp(lse)))
                        .toList();
                org.assertj.core.api.Assertions.assertThat(counts.toString()).isEqualTo(
                        "[1, 18, 113, 9, 16, 12, 40, 40, 255, 1, 18, 155, 1, 18, 63, 1, 18, 55, 1, 18, 254]");
                ```
                """, folder);
    }

    private void run(String page, Path folder) throws Exception {
        Path source = Files.writeString(folder.resolve("Page.java"), program(page));
        var messages = new ByteArrayOutputStream();
        String[] arguments = {"-cp", System.getProperty("java.class.path"), "-proc:none", source.toString()};
        int status = ToolProvider.getSystemJavaCompiler().run(null, messages, messages, arguments);
        assertThat(status).as(messages.toString(StandardCharsets.UTF_8)).isZero();
        try (var loader = new URLClassLoader(
                new URL[] {folder.toUri().toURL()}, getClass().getClassLoader())) {
            ((Runnable) loader.loadClass("Page").getConstructor().newInstance()).run();
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void itsLinksLeadToFiles(Path page) throws IOException {
        List<Path> missing = LINK.matcher(Files.readString(page))
                .results()
                .map(link -> page.resolveSibling(link.group(1)))
                .filter(Files::notExists)
                .toList();
        assertThat(missing).isEmpty();
    }

    private static String program(String page) {
        List<String> imports = new ArrayList<>(List.of("import module java.base;", "import dev.attention4j.*;"));
        List<String> members = new ArrayList<>();
        List<String> statements = new ArrayList<>();
        JAVA.matcher(page).results().map(block -> block.group(1)).forEach(block -> {
            IMPORT.matcher(block).results().forEach(line -> imports.add(line.group()));
            String code = IMPORT.matcher(block).replaceAll("").strip();
            (code.startsWith("static ") ? members : statements).add(code);
        });
        return """
                %s
                public class Page implements Runnable {
                %s
                public void run() {
                %s
                }}
                """.formatted(String.join("\n", imports), String.join("\n", members), String.join("\n", statements));
    }
}
