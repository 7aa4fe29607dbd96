package dev.attention4j.kernels.tornado;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

class NumbersTest {
    @ParameterizedTest
    @ValueSource(ints = {Spec.FLOAT16, Spec.BFLOAT16})
    void widensEveryPatternExactly(int type) {
        FloatArray numbers = numbers(type);
        assertThat(IntStream.rangeClosed(Short.MIN_VALUE, Short.MAX_VALUE)
                        .filter(pattern -> Float.compare(
                                        Widening.widen(numbers, Numbers.mantissaBits(type), pattern),
                                        value(type, pattern))
                                != 0))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {Spec.FLOAT16, Spec.BFLOAT16})
    void narrowsToTheNearestAndTiesToEven(int type) {
        FloatArray numbers = numbers(type);
        int infinity = type == Spec.FLOAT16 ? 0x7C00 : 0x7F80;
        for (int pattern = 0; pattern < infinity; pattern++) {
            float value = value(type, pattern);
            float gap = pattern + 1 < infinity ? value(type, pattern + 1) - value : value - value(type, pattern - 1);
            float tie = value + gap / 2;
            int[] narrowed = Stream.of(value, Math.nextDown(tie), tie, Math.nextUp(tie), -Math.nextUp(tie))
                    .mapToInt(near -> Numbers.narrow(numbers, type, near))
                    .toArray();
            assertThat(narrowed)
                    .containsExactly(pattern, pattern, (pattern + 1) & -2, pattern + 1, 0x8000 + pattern + 1);
        }
        assertThat(Numbers.narrow(numbers, type, Float.POSITIVE_INFINITY)).isEqualTo(infinity);
        assertThat(value(type, Numbers.narrow(numbers, type, Float.NaN))).isNaN();
    }

    private static FloatArray numbers(int type) {
        FloatArray numbers = new FloatArray(Numbers.sink(0));
        Numbers.writePowers(numbers, type);
        return numbers;
    }

    private static float value(int type, int pattern) {
        return type == Spec.FLOAT16 ? Float.float16ToFloat((short) pattern) : Float.intBitsToFloat(pattern << 16);
    }
}
