package dev.attention4j.internal.mask;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Named.named;

import dev.attention4j.Attention;
import dev.attention4j.Coverage;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Plan;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskRule.Extent;
import dev.attention4j.internal.mask.Scope.Window;
import dev.attention4j.internal.problem.Call;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class MaskSummaryTest {
    private static final int QUERIES = 131;
    private static final int KEYS = 203;
    private static final int MILLION = 1_000_000;
    private static final int[] DOCUMENTS =
            IntStream.range(0, KEYS).map(n -> (n + 22) / 150).toArray();

    /** A mask, and the same written out for one element. */
    record Pair(Mask mask, Mask meaning) {}

    static List<Pair> masks() {
        byte[] bytes = new byte[2 * QUERIES * KEYS];
        var random = new Random(1);
        IntStream.range(0, bytes.length).forEach(n -> bytes[n] = (byte) (random.nextInt(2) << random.nextInt(8)));
        Tensor dense = Tensor.wrap(DataType.BOOL, MemorySegment.ofArray(bytes), 2, QUERIES, KEYS);
        Tensor turned = dense.reshape(2, KEYS, QUERIES).transpose(1, 2);
        return List.of(
                new Pair(Mask.of(dense), (_, h, i, j) -> bytes[(h * QUERIES + i) * KEYS + j] != 0),
                new Pair(Mask.of(turned), (_, h, i, j) -> bytes[(h * KEYS + j) * QUERIES + i] != 0),
                new Pair(Mask.of(dense.slice(2, 0, 1)), (_, h, i, _) -> bytes[(h * QUERIES + i) * KEYS] != 0),
                new Pair(Mask.padding(64, 130), (b, _, _, j) -> j < 64 + 66 * b),
                new Pair(Mask.prefixLm(70), (_, _, i, j) -> j < 70 || j <= i),
                new Pair(Mask.documents(DOCUMENTS), (_, _, i, j) -> (i < 128) == (j < 128)),
                new Pair(Mask.prefixLm(0).and(Mask.padding(9, 99)), (b, _, i, j) -> j <= i && j < 9 + 90 * b),
                new Pair(
                        Mask.padding(64).or((b, h, i, j) -> i + b == j + h), (b, h, i, j) -> j < 64 || i + b == j + h));
    }

    @ParameterizedTest
    @MethodSource("masks")
    void aSummaryMeansWhatItsMaskMeans(Pair pair) {
        Mask summary = pair.mask.summarize(2, 2, QUERIES, KEYS);
        long differences = IntStream.range(0, 4 * QUERIES * KEYS)
                .filter(n -> {
                    int head = n / KEYS / QUERIES;
                    return summary.allows(head / 2, head % 2, n / KEYS % QUERIES, n % KEYS)
                            != pair.meaning.allows(head / 2, head % 2, n / KEYS % QUERIES, n % KEYS);
                })
                .count();
        assertThat(differences).isZero();
    }

    @Test
    void aMaskOfQueryAndKeyIsEvaluatedOnceForAllBatchesAndHeads() {
        var calls = new AtomicLong();
        Mask.of((query, key) -> calls.incrementAndGet() > 0 && key <= query).summarize(8, 16, QUERIES, KEYS);
        assertThat(calls).hasValue((long) QUERIES * KEYS);
    }

    @Test
    void aSharedMaskIsEvaluatedOnceWhereAnySequenceNeedsIt() {
        var calls = new AtomicLong();
        Mask mask = Mask.of((query, key) -> calls.incrementAndGet() > 0 && query != key);
        List<Window> windows = List.of(new Window(100, 100, 0, 2), new Window(10, 70, -10, 70));
        Summarizer.summarize(MaskRule.of(mask), new Extent(2, 8, 100, 100), windows);
        assertThat(calls).hasValue(10 * 70 + 88 * 3 + 2 + 1);
    }

    @Test
    void aLambdaCostsEachPackedSequenceItsOwnPairs() {
        int[] offsets = IntStream.rangeClosed(0, 2001)
                .map(n -> n == 0 ? 0 : 4092 + 4 * n)
                .toArray();
        Tensor tokens = Tensor.placeholder(DataType.FLOAT32, offsets[2001], 1, 8);
        var calls = new LongAdder();
        Inputs inputs = Inputs.of(tokens, tokens, tokens)
                .withOffsets(Tensor.of(offsets, 2002), Tensor.of(offsets, 2002))
                .withMask((batch, _, query, key) -> {
                    calls.increment();
                    return (batch + query + key) % 3 > 0;
                });
        assertThat(summary(inputs).words()).hasSizeLessThan(30_000);
        assertThat(calls.sum()).isEqualTo(4096 * 4096 + 2000 * 16);
    }

    static Stream<Named<Mask>> masksOfAMillionTokens() {
        return Stream.of(
                named("documents of 100", documents(n -> n / 100)),
                named("with ids in no order", documents(n -> n / 100 * 0x9E3779B9)),
                named("one of them long", documents(n -> n > 200_000 && n < 700_000 ? -1 : n / 100)),
                named("and a prefix that all see", documents(n -> n / 100).or(Mask.padding(64))),
                named("causal", Mask.prefixLm(0)));
    }

    @ParameterizedTest
    @MethodSource("masksOfAMillionTokens")
    void aLongSummaryFollowsWhatIsVisible(Mask mask) {
        var summary = (MaskSummary) mask.summarize(1, 1, MILLION, MILLION);
        assertThat(summary.words()).hasSizeLessThan(25_000_000 / Integer.BYTES);
        var random = new Random(1);
        for (int n = 0; n < 100_000; n++) {
            int query = random.nextInt(MILLION);
            int key = n % 2 == 0
                    ? random.nextInt(MILLION)
                    : Math.clamp(query + random.nextLong(-150, 150), 0, MILLION - 1);
            assertThat(summary.allows(0, 0, query, key)).isEqualTo(mask.allows(0, 0, query, key));
            if (mask.allows(0, 0, query, key)) {
                assertThat(summary.nextKey(0, new Range(query, query + 1), random.nextInt(key + 1)))
                        .isLessThanOrEqualTo(key);
            }
        }
    }

    @Test
    void aChunkOfASummaryMayStartWithinARegion() {
        Mask mask = Mask.documents(IntStream.range(0, 20_000).map(n -> n / 9000).toArray());
        var whole = (MaskSummary) mask.summarize(1, 1, 20_000, 20_000);
        MaskSummary part = whole.shifted(0, 0, 2048, new Extent(1, 1, 17_000, 20_000));
        for (int query = 0; query < 17_000; query += 97) {
            for (int key = 0; key < 20_000; key += 89) {
                assertThat(part.allows(0, 0, query, key)).isEqualTo(mask.allows(0, 0, 2048 + query, key));
            }
        }
    }

    @Test
    void aPlanCountsTheTilesOfAMillionTokens() {
        Tensor tokens = Tensor.placeholder(DataType.FLOAT32, 1, 1, MILLION, 8);
        Options options = Options.defaults().withEngine(Engine.CPU).withTiling(Tiling.AUTO.withBlocks(64, 64));
        Plan plan = Attention.plan(Inputs.of(tokens, tokens, tokens).withMask(documents(n -> n / 64)), options);
        assertThat(plan.tileCounts())
                .isEqualTo(Map.of(Coverage.FULL, 15_625L, Coverage.PARTIAL, 0L, Coverage.HIDDEN, 15_625L * 15_624));
    }

    private static Mask documents(IntUnaryOperator id) {
        return Mask.documents(IntStream.range(0, MILLION).map(id).toArray());
    }

    private static MaskSummary summary(Inputs inputs) {
        return Call.of(inputs, Options.defaults(), Set.of()).problem().summary().orElseThrow();
    }
}
