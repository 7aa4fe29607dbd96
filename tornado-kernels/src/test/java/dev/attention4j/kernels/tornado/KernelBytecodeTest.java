package dev.attention4j.kernels.tornado;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

class KernelBytecodeTest {
    /** Breaks one rule in each line. */
    static final class Unsafe {
        private final float[] memory = new float[1];

        static void kernel(FloatArray local, int bits) {
            local.set(0, bits >>> 1);
            local.set(1, Float.float16ToFloat((short) bits));
            local.set(2, Float.NaN);
            local.set(3, new Unsafe().first(bits));
        }

        private float first(int bits) {
            if (bits < 0) {
                return 0;
            }
            return memory[0];
        }
    }

    /** Returns every public method that takes a parameter block or a context. */
    static List<Method> kernels() throws IOException, ClassNotFoundException {
        List<Method> kernels = new ArrayList<>();
        String home = Spec.class.getPackageName();
        try (var files = Files.newDirectoryStream(Path.of("target/classes", home.split("\\.", -1)), "[A-Z]*.class")) {
            for (Path file : files) {
                Stream.of(Class.forName(home + "."
                                        + file.getFileName().toString().replace(".class", ""))
                                .getDeclaredMethods())
                        .filter(method -> Modifier.isPublic(method.getModifiers()))
                        .filter(method -> List.of(method.getParameterTypes()).contains(IntArray.class))
                        .forEach(kernels::add);
            }
        }
        return kernels;
    }

    @ParameterizedTest
    @MethodSource("kernels")
    void aKernelHasNoUnsafeConstruct(Method kernel) {
        assertThat(BytecodeRules.faultsOf(kernel)).isEmpty();
        assertThat(kernel.getParameterCount()).isLessThanOrEqualTo(20);
        assertThat(kernel.getParameterTypes()).noneMatch(type -> type.isPrimitive() || type.isRecord());
    }

    /** Only generated code calls these. */
    @Test
    void theHelpersOfScoreProgramsHaveNoUnsafeConstruct() {
        assertThat(Stream.of(ScoreOps.class, ScoreLeaves.class)
                        .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                        .filter(helper -> !helper.isSynthetic()))
                .isNotEmpty()
                .allSatisfy(helper -> assertThat(BytecodeRules.faultsOf(helper)).isEmpty());
    }

    @Test
    void theRulesFindWhatIsPlanted() throws NoSuchMethodException {
        assertThat(BytecodeRules.faultsOf(Unsafe.class.getDeclaredMethod("kernel", FloatArray.class, int.class)))
                .containsExactlyInAnyOrder(
                        "kernel: the name local",
                        "kernel: IUSHR",
                        "kernel: a call of float16ToFloat",
                        "kernel: a NaN literal",
                        "kernel: the field memory",
                        "first: an early return");
    }
}
