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
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.plan.NamedCard;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.support.Fill;
import dev.attention4j.kernels.support.RoundTableSums;
import dev.attention4j.kernels.support.Summarize;
import dev.attention4j.kernels.transfer.Append;
import dev.attention4j.kernels.transfer.ClampIndices;
import dev.attention4j.kernels.transfer.Gather;
import dev.attention4j.kernels.transfer.MergePair;
import dev.attention4j.kernels.transfer.Move;
import dev.attention4j.kernels.transfer.NextRow;
import dev.attention4j.kernels.transfer.QuantizingAppend;
import dev.attention4j.kernels.transfer.ReadLengths;
import dev.attention4j.kernels.transfer.StridedCopy;
import dev.attention4j.kernels.transfer.SumAxis;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The {@code mma.sync} kernels at their default tilings, and the small kernels, through the assembler. */
class MmaAssemblyTest {
    private static final Families MMA = new Families(List.of(new MmaFamily()));
    private static final int LENGTH = 4096;

    static Stream<CudaDevice> cards() {
        return Stream.of(Cards.A100, Cards.RTX_4090, Cards.H100, Cards.RTX_5090);
    }

    @ParameterizedTest
    @MethodSource("cards")
    void noKernelSpillsARegister(CudaDevice card, @TempDir Path folder) {
        Ptxas.require();
        Set<KernelRecipe> recipes =
                new LinkedHashSet<>(List.of(new Summarize(true), new Fill(2), new RoundTableSums()));
        boolean chained = card.chainsKernels();
        Move wide = new Move.Bytes(16);
        Move rounding = new Move.Converted(Element.FLOAT, Element.BF16);
        recipes.addAll(List.of(
                new Append(wide, rounding, chained),
                new StridedCopy(new Move.Bytes(1)),
                new Gather(chained),
                new NextRow()));
        recipes.addAll(List.of(new ReadLengths(chained), new ClampIndices(), new SumAxis(Element.F16)));
        recipes.add(new QuantizingAppend(Element.BF16, Optional.of(Element.FLOAT), Element.E4M3, true, chained));
        recipes.add(new QuantizingAppend(Element.F16, Optional.empty(), Element.INT8, false, chained));
        recipes.add(new MergePair(Element.BF16, Element.F16, Element.FLOAT));
        for (int size : new int[] {64, 128, 256}) {
            Inputs plain = inputs(BFLOAT16, LENGTH, size);
            recipes.addAll(training(card, plain, Options.causal()));
            recipes.addAll(training(card, plain, Options.causal().withRepeatable(false)));
            recipes.addAll(kernels(card, inputs(FLOAT16, 1, size), Options.causal(), Set.of()));
        }
        for (int size : new int[] {64, 128}) {
            Mask mask = Mask.of(Tensor.placeholder(BOOL, LENGTH, LENGTH));
            recipes.addAll(training(card, inputs(BFLOAT16, LENGTH, size).withMask(mask), Options.defaults()));
            recipes.addAll(
                    training(card, inputs(BFLOAT16, LENGTH, size).withMask(Mask.prefixLm(9)), Options.defaults()));
        }
        Inputs everything = inputs(FLOAT16, LENGTH, 128)
                .withBias(Tensor.placeholder(FLOAT32, LENGTH, LENGTH))
                .withAlibiSlopes(Tensor.placeholder(FLOAT32, 16))
                .withSinks(Tensor.placeholder(FLOAT16, 16));
        recipes.addAll(
                training(card, everything, Options.causal().withSoftcap(30).withDropout(0.1, 1)));

        recipes.parallelStream()
                .forEach(recipe -> assertThat(Ptxas.assemble(recipe.build(), "sm_" + card.architecture(), folder))
                        .as("%s", recipe)
                        .contains(" 0 bytes spill stores")
                        .doesNotContain("warning"));
    }

    @ParameterizedTest
    @EnumSource(names = {"A100", "H100"})
    void noKernelOfServingSpillsARegister(NamedCard name, @TempDir Path folder) {
        Ptxas.require();
        CudaDevice card = name.device();
        Inputs plain = inputs(BFLOAT16, 1, 128);
        Tensor bytes = Tensor.placeholder(DataType.FLOAT8_E4M3, plain.k().shape());
        Tensor scales = Tensor.placeholder(FLOAT32, 4, 4, LENGTH);
        Inputs latent = Inputs.latent(
                Tensor.placeholder(BFLOAT16, 4, 16, 1, 576), Tensor.placeholder(BFLOAT16, 4, 1, LENGTH, 576), 512);
        Stream.of(
                        kernels(
                                card,
                                Inputs.of(plain.q(), bytes, bytes).withScales(scales, scales),
                                Options.causal(),
                                Set.of()),
                        kernels(card, latent, Options.causal(), Set.of()),
                        kernels(card, plain, Options.causal().withBatchInvariant(true), Set.of()))
                .flatMap(List::stream)
                .parallel()
                .forEach(recipe -> assertThat(Ptxas.assemble(recipe.build(), "sm_" + card.architecture(), folder))
                        .as("%s", recipe)
                        .contains(" 0 bytes spill stores")
                        .doesNotContain("warning"));
    }

    /** The assembler keeps some addresses of these in local memory, which the L1 cache holds. */
    @ParameterizedTest
    @CsvSource({"T4, FLOAT16, 128", "T4, FLOAT32, 64", "H100, FLOAT32, 128", "RTX_4090, BFLOAT16, 512"})
    void theOtherKernelsSpillLittle(NamedCard name, DataType type, int size, @TempDir Path folder) {
        Ptxas.require();
        CudaDevice card = name.device();
        training(card, inputs(type, LENGTH, size), Options.causal()).parallelStream()
                .forEach(recipe -> assertThat(Ptxas.assemble(recipe.build(), "sm_" + card.architecture(), folder))
                        .as("%s", recipe)
                        .containsPattern(" [0-2]?\\d{1,2} bytes spill stores")
                        .doesNotContain("warning"));
    }

    private static List<KernelRecipe> training(CudaDevice card, Inputs inputs, Options options) {
        return kernels(card, inputs, options, Call.allGradients(inputs, options));
    }

    private static List<KernelRecipe> kernels(CudaDevice card, Inputs inputs, Options options, Set<Gradient> wanted) {
        Job job = Job.of(Call.of(inputs, options, wanted).problem(), card);
        var launches = new Launches(job, Map.of(), 1);
        List<Launch> all = new ArrayList<>(launches.attend(MMA.choose(job)));
        all.addAll(
                wanted.isEmpty() ? launches.merge(1, true) : launches.backward(MMA, wanted, Summation.of(job, wanted)));
        return all.stream().map(Launch::recipe).toList();
    }

    private static Inputs inputs(DataType type, int queries, int size) {
        Tensor keys = Tensor.placeholder(type, 4, 4, LENGTH, size);
        return Inputs.of(Tensor.placeholder(type, 4, 16, queries, size), keys, keys);
    }
}
