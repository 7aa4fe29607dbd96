package dev.attention4j.internal.tensorcore;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.BOOL;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.hopper.LatentForward;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The {@code wgmma} kernels at their default shapes, through the assembler. */
class HopperAssemblyTest {
    private static final int LENGTH = 4096;

    @Test
    void noKernelSpillsARegisterOrSerialisesItsProducts(@TempDir Path folder) {
        Ptxas.require();
        Set<KernelRecipe> recipes = new LinkedHashSet<>();
        for (int size : new int[] {64, 128, 256}) {
            recipes.addAll(kernels(inputs(BFLOAT16, size, size), Options.causal()));
            recipes.addAll(
                    kernels(inputs(BFLOAT16, size, size), Options.causal().withRepeatable(false)));
        }
        for (int size : new int[] {64, 128}) {
            Inputs masked = inputs(FLOAT16, size, size).withMask(Tensor.placeholder(BOOL, LENGTH, LENGTH));
            recipes.addAll(kernels(masked, Options.defaults()));
            recipes.addAll(kernels(masked, Options.defaults().withRepeatable(false)));
            recipes.addAll(kernels(masked.withMask(Mask.prefixLm(9)), Options.defaults()));
            recipes.addAll(kernels(
                    inputs(BFLOAT16, size, size).withBias(Tensor.placeholder(BFLOAT16, 16, LENGTH, LENGTH)),
                    Options.defaults()));
        }
        recipes.addAll(kernels(inputs(FLOAT16, 192, 128), Options.causal()));
        recipes.addAll(kernels(inputs(BFLOAT16, 192, 192), Options.causal()));
        Inputs everything = inputs(FLOAT16, 128, 128)
                .withBias(Tensor.placeholder(FLOAT32, LENGTH, LENGTH))
                .withAlibiSlopes(Tensor.placeholder(FLOAT32, 16))
                .withSinks(Tensor.placeholder(FLOAT16, 16));
        recipes.addAll(kernels(everything, Options.causal().withSoftcap(30).withDropout(0.1, 1)));

        float[] table = new float[2 * LENGTH];
        recipes.addAll(kernels(
                inputs(BFLOAT16, 128, 128),
                Options.defaults().withScore((s, _, _, p, j) -> s + table[p - j + table.length / 2], table)));
        recipes.addAll(kernels(
                inputs(BFLOAT16, 64, 64),
                Options.defaults()
                        .withScore((s, _, h, p, j) -> s * (float) Math.exp(-table[h] * Math.abs(p - j)), table)));
        Tensor latent = Tensor.placeholder(BFLOAT16, 128, 1, LENGTH, 576);
        Job manyHeads = Job.of(
                Call.of(
                                Inputs.latent(Tensor.placeholder(BFLOAT16, 128, 128, 2, 576), latent, 512),
                                Options.causal(),
                                Set.of())
                        .problem(),
                Cards.H100);
        recipes.add(new LatentForward(manyHeads.variant().withPackedHeads(manyHeads.packedHeads())));
        // The assembler reports serialised products, and a setmaxnreg that it ignores, under the codes C75nn.
        recipes.parallelStream()
                .forEach(recipe -> assertThat(Ptxas.assemble(recipe.build(), "sm_90a", folder))
                        .as("%s", recipe)
                        .contains(" 0 bytes spill stores")
                        .doesNotContain("warning", "C75"));
    }

    private static List<KernelRecipe> kernels(Inputs inputs, Options options) {
        Job job = Job.of(
                Call.of(inputs, options, Call.allGradients(inputs, options)).problem(), Cards.H100);
        Set<Gradient> wanted = job.problem().gradients();
        var family = new HopperFamily(true);
        List<Launch> launches = new ArrayList<>(family.forward(job, family.tiling(job), new Arguments()));
        launches.addAll(
                new Families(List.of(family)).backward(job, wanted, Summation.of(job, wanted), new Arguments()));
        return launches.stream().map(Launch::recipe).toList();
    }

    private static Inputs inputs(DataType type, int headSize, int valueSize) {
        return Inputs.of(
                Tensor.placeholder(type, 4, 16, LENGTH, headSize),
                Tensor.placeholder(type, 4, 4, LENGTH, headSize),
                Tensor.placeholder(type, 4, 4, LENGTH, valueSize));
    }
}
