package dev.attention4j.internal.mask;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Mask;
import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class MaskSummaryTest {
    private static final int QUERIES = 131;
    private static final int KEYS = 203;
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
    void onlyPartialBlocksTakeBits() {
        var summary = (MaskSummary) Mask.prefixLm(0).summarize(8, 16, 1024, 1024);
        assertThat(summary.words()).hasSize(16 * 16 + (2 + 16) * MaskSummary.BLOCK_WORDS);
        assertThat(summary.entry(7, 15, 64, 0)).isEqualTo(MaskSummary.FULL);
        assertThat(summary.entry(7, 15, 64, 128)).isEqualTo(MaskSummary.HIDDEN);
    }
}
