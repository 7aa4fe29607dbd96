package dev.attention4j.cli;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Attention;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tornado.LaunchBlock;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.Utf8Entry;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Who may use whom, read from the class files of all that is shipped. Names are relative to {@code dev.attention4j}. */
class StructureTest {
    private static final Pattern TYPE = Pattern.compile("dev/attention4j/((?:[a-z0-9]+/)*[A-Z]\\w*)");
    private static final String API = "";

    private static final List<String> ENGINES =
            List.of("internal/cpu", "internal/reference", "internal/tensorcore", "internal/tornado");

    /** The public types that only describe. The others start work, and stand above all internals. */
    private static final Set<String> VALUES = Set.of(
            "AttentionException",
            "CacheFullException",
            "Counters",
            "Coverage",
            "DataType",
            "Device",
            "Engine",
            "Gradient",
            "Gradients",
            "Inputs",
            "Layout",
            "Mask",
            "Options",
            "Plan",
            "RefusalException",
            "Result",
            "ScoreFunction",
            "Tensor",
            "Tiling",
            "VisibleFunction");

    private static final Set<Use> USES = new HashSet<>();

    /** One top-level type names another. */
    private record Use(String user, String used) {
        String from() {
            return packageOf(user);
        }

        String to() {
            return packageOf(used);
        }
    }

    @BeforeAll
    static void readTheClasses() throws IOException, URISyntaxException {
        for (Class<?> member : List.of(Attn.class, Attention.class, Ptx.class, LaunchBlock.class)) {
            Path module = Path.of(
                    member.getProtectionDomain().getCodeSource().getLocation().toURI());
            if (Files.isDirectory(module)) {
                read(module);
            } else {
                try (FileSystem jar = FileSystems.newFileSystem(module)) {
                    read(jar.getPath("/"));
                }
            }
        }
        assertThat(USES)
                .extracting(Use::from)
                .containsAll(ENGINES)
                .contains(API, "cli", "kernels/ptx", "kernels/tornado");
    }

    /** The public package is left out: its values lie under everything and its entry points above, as the next test checks. */
    @Test
    void packagesHaveNoCycles() {
        List<Use> uses = USES.stream()
                .filter(use -> !use.from().equals(use.to()) && !use.to().equals(API))
                .toList();
        for (int before = -1; before != uses.size(); ) {
            before = uses.size();
            Set<String> users = Set.copyOf(uses.stream().map(Use::from).toList());
            Set<String> used = Set.copyOf(uses.stream().map(Use::to).toList());
            uses = uses.stream()
                    .filter(use -> users.contains(use.to()) && used.contains(use.from()))
                    .toList();
        }

        assertThat(uses).as("what is left once every loose end is cut off").isEmpty();
    }

    @Test
    void internalsUseOnlyTheValuesOfThePublicApi() {
        assertThat(USES)
                .filteredOn(use -> use.user.startsWith("internal/"))
                .filteredOn(use -> use.to().equals(API) || use.to().equals("tornado"))
                .filteredOn(use -> !VALUES.contains(use.used))
                .isEmpty();
    }

    @Test
    void eachEngineIsAPeerUnderThePlanner() {
        for (String engine : ENGINES) {
            assertThat(USES)
                    .filteredOn(use -> use.user.startsWith(engine + "/") && !use.used.startsWith(engine + "/"))
                    .filteredOn(use -> use.to().equals("internal/plan")
                            || ENGINES.stream().anyMatch(other -> use.used.startsWith(other + "/")))
                    .isEmpty();
            assertThat(USES)
                    .filteredOn(use -> use.from().equals("internal/plan") && use.used.startsWith(engine + "/"))
                    .extracting(Use::user)
                    .containsOnly("internal/plan/Backends");
        }
    }

    @Test
    void typeNamesAreUnique() throws IOException {
        try (Stream<Path> files = Files.find(Path.of(".."), Integer.MAX_VALUE, (file, _) -> isOurType(file))) {
            Map<Path, List<Path>> byName = files.collect(groupingBy(Path::getFileName));

            assertThat(byName).containsKeys(Path.of("Attention.java"), Path.of("Story.java"));
            assertThat(byName.values()).filteredOn(alike -> alike.size() > 1).isEmpty();
        }
    }

    private static boolean isOurType(Path file) {
        return file.toString().matches("\\.\\./[\\w-]+/src/main/java/dev/attention4j/(\\w+/)*[A-Z]\\w*\\.java");
    }

    private static void read(Path module) throws IOException {
        try (Stream<Path> files = Files.walk(module)) {
            for (Path file :
                    files.filter(it -> it.toString().endsWith(".class")).toList()) {
                ClassModel model = ClassFile.of().parse(file);
                typesIn(model.thisClass().name()).forEach(user -> {
                    for (PoolEntry entry : model.constantPool()) {
                        typesIn(entry).forEach(used -> USES.add(new Use(user, used)));
                    }
                });
            }
        }
    }

    private static Stream<String> typesIn(PoolEntry entry) {
        return entry instanceof Utf8Entry text
                ? TYPE.matcher(text).results().map(type -> type.group(1))
                : Stream.empty();
    }

    private static String packageOf(String type) {
        return type.substring(0, Math.max(0, type.lastIndexOf('/')));
    }
}
