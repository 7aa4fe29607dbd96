package dev.attention4j.internal.tornado;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Options;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.tornado.EntryPoints;
import dev.attention4j.kernels.tornado.ScoreKernels;
import java.lang.reflect.Method;
import java.util.Set;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

class KernelLoaderTest {
    @Test
    void cudaWidensEveryBfloat16WithoutTheTable() throws ReflectiveOperationException {
        Method widen = kernels("cuda", DataType.BFLOAT16)
                .getClass()
                .getClassLoader()
                .loadClass(EntryPoints.class.getPackageName() + ".Widening")
                .getDeclaredMethod("widen", FloatArray.class, int.class, int.class);
        widen.setAccessible(true);
        for (int pattern = Short.MIN_VALUE; pattern <= Short.MAX_VALUE; pattern++) {
            assertThat(widen.invoke(null, null, 7, pattern)).isEqualTo(Float.intBitsToFloat(pattern << Short.SIZE));
        }
    }

    @Test
    void otherTypesAndBackEndsKeepTheKernelsOfTheJar() {
        assertThat(kernels("cuda", DataType.FLOAT16)).isExactlyInstanceOf(EntryPoints.class);
        assertThat(kernels("opencl", DataType.BFLOAT16)).isExactlyInstanceOf(EntryPoints.class);
    }

    private static ScoreKernels kernels(String backend, DataType type) {
        Problem problem = Call.of(Recipe.of(type, 1, 1, 1).inputs(), Options.defaults(), Set.of())
                .problem();
        var card = new TornadoCard(backend, 0, "A100", true, Cards.present().limits());
        return KernelVariant.of(problem, card).kernels();
    }
}
