package dev.attention4j.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.reflect.AccessFlag;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Code that is compiled against the simulator must link against the SDK, so it may declare nothing that the SDK lacks. */
@EnabledIfEnvironmentVariable(named = "TORNADOVM_HOME", matches = ".+")
class SdkSignaturesTest {
    private static final Path CLASSES = Path.of("target/classes");

    static List<Path> simulatedTypes() throws IOException {
        try (Stream<Path> files = Files.walk(CLASSES.resolve("uk"))) {
            return files.filter(file -> file.toString().endsWith(".class"))
                    .map(CLASSES::relativize)
                    .toList();
        }
    }

    @ParameterizedTest
    @MethodSource("simulatedTypes")
    void theSdkHasEachPublicMember(Path file) throws IOException {
        ClassModel simulated = ClassFile.of().parse(CLASSES.resolve(file));
        try (URLClassLoader sdk = sdk()) {
            ClassModel real = read(sdk, simulated.thisClass());
            assertThat(real.flags().has(AccessFlag.INTERFACE))
                    .isEqualTo(simulated.flags().has(AccessFlag.INTERFACE));
            assertThat(withInherited(sdk, real))
                    .containsAll(members(simulated)
                            .filter(member -> !member.contains("dev/attention4j"))
                            .toList());
        }
    }

    private static Stream<String> withInherited(ClassLoader sdk, ClassModel type) {
        Stream<String> inherited = Stream.concat(type.superclass().stream(), type.interfaces().stream())
                .flatMap(parent -> withInherited(sdk, read(sdk, parent)))
                .filter(member -> !member.startsWith("<init>"));
        return Stream.concat(members(type), inherited);
    }

    /** Describes each public member by what a caller's bytecode depends on: name, type, being static, and constant value. */
    private static Stream<String> members(ClassModel type) {
        Stream<String> fields = type.fields().stream()
                .filter(field -> field.flags().has(AccessFlag.PUBLIC))
                .map(field -> field.fieldName() + " " + field.fieldType() + " "
                        + field.flags().has(AccessFlag.STATIC) + " "
                        + field.findAttribute(Attributes.constantValue())
                                .map(value -> value.constant().constantValue()));
        Stream<String> methods = type.methods().stream()
                .filter(method -> method.flags().has(AccessFlag.PUBLIC))
                .map(method -> method.methodName() + " " + method.methodType() + " "
                        + method.flags().has(AccessFlag.STATIC));
        return Stream.concat(fields, methods);
    }

    private static ClassModel read(ClassLoader sdk, ClassEntry type) {
        try (InputStream bytes = sdk.getResourceAsStream(type.asInternalName() + ".class")) {
            assertThat(bytes).as("%s in the SDK", type.asInternalName()).isNotNull();
            return ClassFile.of().parse(bytes.readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static URLClassLoader sdk() throws IOException {
        List<URL> jars = new ArrayList<>();
        try (var files = Files.newDirectoryStream(
                Path.of(System.getenv("TORNADOVM_HOME"), "share/java/tornado"), "tornado-*.jar")) {
            for (Path jar : files) {
                jars.add(jar.toUri().toURL());
            }
        }
        return new URLClassLoader(jars.toArray(URL[]::new), null);
    }
}
