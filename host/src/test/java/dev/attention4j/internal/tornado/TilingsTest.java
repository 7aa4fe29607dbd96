package dev.attention4j.internal.tornado;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Plans for devices that are only described. */
class TilingsTest {
    private static final Set<Gradient> QKV = Set.of(Gradient.Q, Gradient.K, Gradient.V);
    private static final Planner T4 = Cards.planner(Cards.OTHERS.get(2));

    static List<TornadoCard> cards() {
        return Cards.OTHERS;
    }

    @ParameterizedTest
    @MethodSource("cards")
    void everyProblemGetsAPlanWithinTheLimits(TornadoCard card) {
        Planner planner = Cards.planner(card);
        for (int size : new int[] {1, 40, 64, 65, 128, 255, 512}) {
            for (int queries : new int[] {1, 8, 9, 197, 4096}) {
                Route route = Cards.route(
                        planner, shapes(DataType.BFLOAT16, 4, 16, queries, 4096, size), Options.causal(), QKV);
                TornadoTilings tilings = new TornadoTilings(route.problem(), card);
                for (Tiling tiling : List.of(route.tiling(), tilings.forBackward(route.tiling()))) {
                    assertThat(KernelForm.of(tiling)).isNotEqualTo(KernelForm.ROWS);
                    assertThat(tiling.threads())
                            .isLessThanOrEqualTo(card.limits().threads());
                    assertThat(tilings.estimate(tiling).localBytes())
                            .isLessThan(card.limits().localBytes());
                }
                assertThat(route.memoryBytes()).isLessThan(card.memoryBytes());
            }
        }
    }

    @ParameterizedTest
    @MethodSource("cards")
    void tensorsAndMasksPastTwoBillionElementsAreCutToFit(TornadoCard card) {
        Inputs masked = shapes(DataType.FLOAT16, 64, 16, 2048, 2048, 64)
                .withMask(Tensor.placeholder(DataType.BOOL, 64, 16, 2048, 2048));
        assertThat(Cards.route(Cards.planner(card), masked, Options.defaults(), QKV)
                        .memoryBytes())
                .isLessThan(card.memoryBytes());
        Inputs large = shapes(DataType.FLOAT16, 64, 64, 8192, 8192, 128);
        assertThat(Cards.route(Cards.planner(card), large, Options.defaults(), Set.of())
                        .chunks())
                .isGreaterThan(2);
    }

    @ParameterizedTest
    @CsvSource({"4096, 64, 128, 64", "4096, 128, 64, 128", "4096, 256, 32, 256", "1, 128, 4, 128"})
    void aTileHasAsManyKeysAsTheValuesHaveColumns(int queries, int size, int rows, int columns) {
        Tiling tiling = Cards.route(
                        T4, shapes(DataType.FLOAT32, 1, 8, queries, 4096, size), Options.defaults(), Set.of())
                .tiling();
        assertThat(List.of(tiling.blockM(), tiling.blockN())).containsExactly(rows, columns);
    }

    @ParameterizedTest
    @CsvSource({
        "48, 64, 0, 0, 0, 'block-m must be 1, or a power of two from 4 to 256, but is 48'",
        "64, 4, 0, 0, 0, 'block-n must be a power of two from 8 to 512, but is 4'",
        "128, 128, 0, 0, 0, 'has 49152 bytes of local memory, but a tile of 128x128 needs'",
        "256, 256, 0, 0, 0, 'at most 256 threads, but this tiling takes 1024'",
        "64, 64, 32, 0, 0, 'from 64 to 4096 threads, but 32 were asked for'",
        "64, 64, 0, 2, 0, 'have 1 stage, but 2 were asked for'",
        "64, 64, 0, 0, 3, 'only block-m 4 and 8 split the keys'"
    })
    void aBadTilingIsRefusedWithItsReason(int rows, int columns, int threads, int stages, int splits, String reason) {
        Options options = Options.defaults().withTiling(new Tiling(rows, columns, threads, stages, splits));
        assertThatThrownBy(() -> Cards.route(T4, shapes(DataType.FLOAT32, 1, 8, 512, 512, 64), options, Set.of()))
                .isInstanceOf(RefusalException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void aShortCausalProblemGetsLowerTiles() {
        Inputs inputs = shapes(DataType.FLOAT32, 32, 8, 256, 256, 64);
        assertThat(Cards.route(T4, inputs, Options.causal(), QKV).tiling()).isEqualTo(new Tiling(64, 64, 128, 1, 1));
        assertThat(Cards.route(T4, inputs, Options.defaults(), QKV).tiling()).isEqualTo(new Tiling(128, 64, 128, 1, 1));
    }

    @Test
    void aProblemThatDoesNotFillTheCardGetsSmallerBlocks() {
        Route route = Cards.route(T4, shapes(DataType.FLOAT32, 1, 8, 512, 512, 64), Options.defaults(), QKV);
        assertThat(route.tiling()).isEqualTo(new Tiling(128, 64, 256, 1, 1));
    }

    @Test
    void aCardWithFewRegistersGetsSmallerBlocks() {
        Inputs inputs = shapes(DataType.FLOAT32, 8, 8, 512, 512, 64);
        assertThat(Cards.OTHERS.subList(0, 3))
                .map(card -> TornadoTilings.tile(Cards.route(Cards.planner(card), inputs, Options.defaults(), QKV)
                                .tiling())
                        .blockRows())
                .containsExactly(8, 4, 8);
    }

    @Test
    void theEstimateRanksTheDefaultFirst() {
        for (int size : new int[] {64, 128}) {
            Route route =
                    Cards.route(T4, shapes(DataType.FLOAT32, 4, 16, 4096, 4096, size), Options.defaults(), Set.of());
            Backend backend = route.target().backend();
            assertThat(backend.candidates(route.problem(), route.device()).stream()
                            .filter(tiling -> backend.refusals(route.problem().withRequested(tiling), route.device())
                                    .isEmpty())
                            .min(Comparator.comparingDouble(
                                    tiling -> backend.estimate(route.problem(), route.device(), tiling)
                                            .seconds())))
                    .contains(route.tiling());
        }
    }

    private static Inputs shapes(DataType type, int batch, int heads, int queries, int keys, int size) {
        Tensor k = Tensor.placeholder(type, batch, heads / 4, keys, size);
        return Inputs.of(Tensor.placeholder(type, batch, heads, queries, size), k, k);
    }
}
