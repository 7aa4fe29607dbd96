package dev.attention4j.internal.cpu;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.LOWEST_BIAS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.NAN_QUERY;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.STRIDED;
import static dev.attention4j.internal.check.Trait.WINDOW;
import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Attention;
import dev.attention4j.Engine;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.memory.Float8;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** What every form of the kernels must do. {@link KernelFormsTest} runs it in a JVM of its own for each. */
public final class KernelChecks {
    private static final Trait[] EVERY_OPTION = {CAUSAL, WINDOW, SOFTCAP, ALIBI, SINKS, BIAS, MASK, DROPOUT, BACKWARD};

    private static final List<Recipe> CASES = List.of(
            Recipe.of(FLOAT32, 43, 101, 19).valueSize(37).heads(1, 2, 1).with(EVERY_OPTION),
            Recipe.of(BFLOAT16, 21, 70, 8).heads(3, 2, 2).with(EVERY_OPTION).with(PACKED),
            Recipe.of(FLOAT16, 20, 30, 5).with(LOWEST_BIAS, STRIDED, BACKWARD),
            Recipe.of(FLOAT32, 20, 30, 5).with(NAN_QUERY),
            Recipe.of(FLOAT32, 1, 131, 41).heads(2, 3, 1).with(EVERY_OPTION).with(KV_LENGTHS),
            Recipe.of(BFLOAT16, 2, 90, 32).heads(2, 3, 1).pagesOf(7).with(CAUSAL),
            Recipe.of(BFLOAT16, 1, 90, 19).heads(2, 3, 1).pagesOf(7).with(WINDOW, Trait.FP8, Trait.TOKEN_SCALES),
            Recipe.of(FLOAT32, 21, 50, 24).valueSize(9).with(WINDOW, Trait.INT8, Trait.TOKEN_SCALES, Trait.LATENT));

    private KernelChecks() {}

    public static void main(String[] arguments) {
        List<float[]> scalarBits = results();
        exponentialIsWithinTwoUlps();
        everyCodeWidensExactly();
        List<float[]> scalarValues = ProgramChecks.values();
        Promotion.skip();
        assertThat(ProgramChecks.values()).as("the vector form of programs").containsExactlyElementsOf(scalarValues);
        for (Recipe recipe : CASES) {
            for (Tiling tiling : List.of(Tiling.AUTO, new Tiling(13, 37, 3, 1, 2))) {
                Verdict verdict = Verifier.INSTALLED.verify(
                        recipe, o -> o.withEngine(Engine.CPU).withTiling(tiling));
                assertThat(verdict.status())
                        .as("%s, %s: %s", recipe, tiling, verdict)
                        .isEqualTo(Verdict.Status.PASSED);
            }
        }
        exponentialIsWithinTwoUlps();
        everyCodeWidensExactly();
        assertThat(results()).as("the bits of the vector form").containsExactlyElementsOf(scalarBits);
        System.out.println("passed with " + KERNELS.lanes() + " lanes");
    }

    private static List<float[]> results() {
        List<Tensor> results = new ArrayList<>();
        for (Recipe recipe : CASES) {
            Inputs inputs = recipe.inputs();
            Options options = recipe.options().withEngine(Engine.CPU);
            Result result = Attention.forward(inputs, options);
            results.addAll(List.of(result.out(), result.lse()));
            if (recipe.has(BACKWARD)) {
                Gradients gradients = Attention.backward(inputs, options);
                gradients.present().forEach(gradient -> results.add(gradients.get(gradient)));
            }
        }
        return results.stream().map(Tensor::toFloatArray).toList();
    }

    private static void exponentialIsWithinTwoUlps() {
        Consumer<Lines> exp = x -> KERNELS.exponentiate(x, new float[KERNELS.line()], new float[KERNELS.line()]);
        for (float x = -1e-9f; x > -8; x *= 1.03f) {
            double exact = Math.exp(x);
            assertThat(apply(exp, x)).as("exp(%s)", x).isCloseTo(exact, within(2.0 * Math.ulp((float) exact)));
        }
        assertThat(apply(exp, 0)).isEqualTo(1);
        assertThat(apply(exp, -200)).isZero();
        assertThat(apply(exp, Float.NEGATIVE_INFINITY)).isZero();
        assertThat(apply(exp, Float.NaN)).isNaN();
    }

    private static void everyCodeWidensExactly() {
        int count = 1 << Byte.SIZE;
        byte[] codes = new byte[count + KERNELS.line()];
        for (int code = 0; code < count; code++) {
            codes[code] = (byte) code;
        }
        float[] int8 = new float[count];
        short[] float8 = new short[count];
        KERNELS.widenInt8(codes, int8, count);
        KERNELS.widenFloat8(codes, float8, count);
        for (int code = 0; code < count; code++) {
            assertThat(int8[code]).isEqualTo((float) codes[code]);
            assertThat(Float.float16ToFloat(float8[code]) * Kernels.FLOAT8_UNIT)
                    .isEqualByComparingTo(Float8.widen(codes[code]));
        }
    }

    private static double apply(Consumer<Lines> kernel, float x) {
        float[] line = new float[KERNELS.line()];
        line[line.length - 1] = x;
        kernel.accept(Lines.of(line, 1, line.length));
        return line[line.length - 1];
    }
}
