package dev.attention4j.internal.function;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.attention4j.Tensor;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FunctionTextTest {
    private static final Map<String, Tensor> TABLES = Map.of(
            "rel", Tensor.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3),
            "keep", Tensor.copyOf(new boolean[] {true, false, true}),
            "gain", Tensor.of(new float[] {4}).reshape());

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            1 + 2 * 3 - 7 / 2 % 2; 6
            -7 / 2 + -7 % 2 * 10; -13
            7 / 2.0 + 1 / 2; 3.5
            1 << 2 + 1 | 16 & 17 ^ 1; 25
            (int) -2.7 + (float) 1 / 4; -1.75
            0x1F + 0b11 + 010 + 1_000 + 1e1 + .5f + 2d; 1054.5
            -2147483648 >>> 31; 1
            p > j ? 1 : p == j ? 2 : 3.5; 1
            Math.max(s, rel[h][j]) * gain; 24
            keep[j] && !keep[1] ? s : Float.NEGATIVE_INFINITY; 0.5
            j < 2 && rel[h][p] > 0 ? 1 : 2; 2
            """)
    void hasJavasMeaning(String text, double expected) {
        assertThat(FunctionText.score(text, TABLES).apply(0.5f, 0, 1, 9, 2)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '"', textBlock = """
            s +; column 4: expected a number, a name or '(', but found the end
            (s + 1; column 7: expected ')'
            s s; column 3: expected an operator or the end, but found 's'
            s + q; column 5: there is no q, only s, b, h, p, j and the tables gain, keep, rel
            s + sin(s); column 5: there is no method sin
            min(s); column 6: expected ','
            s + rel[h]; column 5: rel is f32[2, 3], and so takes 2 indices, not 1
            s + rel[h][s]; column 12: an index must be an int, but is a float
            s << 1; column 3: each side of << must be an int
            s + (p < j); column 3: each side of + must be a number, but is a boolean
            p ? s : 0; column 3: what stands before ? must be a boolean
            p < j; column 1: the result must be a number
            s + 3000000000; column 5: 3000000000 is no int and no float
            s + 1L; column 5: 1L is no int
            s = 1; column 3: expected an operator
            s − 1; column 3: expected an operator or the end, but found '−'
            --s; column 1: expected a number
            """)
    void aMistakeHasItsColumn(String text, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> FunctionText.score(text, TABLES))
                .withMessageContaining(message);
    }

    @Test
    void aMaskFunctionHasNoScore() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> FunctionText.visible("s > 0", TABLES))
                .withMessageContaining("there is no s");
    }

    @ParameterizedTest
    @CsvSource({
        "'(', 60, nest only 50 deep",
        "'-+', 60, nest only 50 deep",
        "'true?1:', 60, nest only 50 deep",
        "'s+', 1001, 2000 characters",
        "'s+', 999, 400 steps"
    })
    void whatIsPastALimitIsRefused(String part, int times, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> FunctionText.score(part.repeat(times) + "s", TABLES))
                .withMessageContaining(message);
    }
}
