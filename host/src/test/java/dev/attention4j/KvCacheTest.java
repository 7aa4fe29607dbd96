package dev.attention4j;

import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** With one head of size 1 and a query of 0, attention returns the mean of a sequence's values. */
class KvCacheTest {
    @AutoClose
    private final KvCache cache = builder().paged(3, 2, 5).build();

    @Test
    void aFullCacheIsLeftAsItWas() {
        KvCache.Sequence one = cache.newSequence();
        KvCache.Sequence other = cache.newSequence();
        append(cache, one, 1, 2, 6);
        Tensor four = tokens(9, 9, 9, 9);

        assertThatExceptionOfType(CacheFullException.class)
                .isThrownBy(() -> cache.append(List.of(one.span(1), other.span(3)), four, four))
                .withMessageContaining("need 2 more pages of 2, but 1 are free");
        assertThatExceptionOfType(CacheFullException.class)
                .isThrownBy(() -> append(cache, one, 9, 9, 9))
                .withMessageContaining("may hold 5 tokens, but would have 6");

        assertThat(List.of(one.length(), other.length())).containsExactly(3L, 0L);
        assertThat(cache.freePages()).isOne();
        assertThat(mean(cache, one)).isCloseTo(3, within(1e-5f));
    }

    @Test
    void theLastUserOfASharedPageWritesIntoIt() {
        KvCache.Sequence parent = cache.newSequence();
        append(cache, parent, 1, 2, 3);
        KvCache.Sequence child = parent.fork();
        cache.append(List.of(parent.span(1), child.span(1)), tokens(0, 0), tokens(2, 10));

        assertThat(cache.freePages()).isZero();
        assertThat(mean(cache, parent)).isCloseTo(2, within(1e-5f));
        assertThat(mean(cache, child)).isCloseTo(4, within(1e-5f));
    }

    @Test
    void keepsEveryTextThroughRandomAppendsForksAndCuts() {
        var random = new Random(5);
        List<KvCache.Sequence> sequences = new ArrayList<>();
        List<List<Float>> texts = new ArrayList<>();
        try (KvCache large = builder().paged(400, 3, 1200).largestStep(1, 2).build()) {
            sequences.add(large.newSequence());
            texts.add(new ArrayList<>());
            for (int step = 0; step < 300; step++) {
                int n = random.nextInt(sequences.size());
                List<Float> text = texts.get(n);
                if (random.nextInt(8) == 0) {
                    sequences.add(sequences.get(n).fork());
                    texts.add(new ArrayList<>(text));
                } else if (random.nextInt(4) == 0) {
                    text.subList(random.nextInt(text.size() + 1), text.size()).clear();
                    sequences.get(n).truncate(text.size());
                } else {
                    float value = random.nextInt(100);
                    append(large, sequences.get(n), value, value + 1, value + 5);
                    text.addAll(List.of(value, value + 1, value + 5));
                }
                int other = random.nextInt(sequences.size());
                double expected =
                        texts.get(other).stream().mapToDouble(x -> x).average().orElse(0);
                assertThat(mean(large, sequences.get(other))).isCloseTo((float) expected, within(1e-3f));
            }
            sequences.forEach(KvCache.Sequence::close);
            assertThat(large.freePages()).isEqualTo(400);
        }
    }

    @Test
    void windowsFreeTheirPagesThroughRandomAppendsForksAndCuts() {
        var random = new Random(7);
        List<KvCache.Sequence> sequences = new ArrayList<>();
        List<List<Float>> texts = new ArrayList<>();
        try (KvCache small = sliding(2).paged(30, 3, 15).build()) {
            sequences.add(small.newSequence());
            texts.add(new ArrayList<>());
            for (int step = 0; step < 2000; step++) {
                int n = random.nextInt(sequences.size());
                if (random.nextInt(8) == 0) {
                    sequences.addFirst(sequences.get(n).fork());
                    texts.addFirst(new ArrayList<>(texts.get(n)));
                    n = 0;
                }
                if (sequences.size() > 5) {
                    sequences.removeLast().close();
                    texts.removeLast();
                }
                List<Float> text = texts.get(n);
                text.subList(Math.max(0, text.size() - random.nextInt(3)), text.size())
                        .clear();
                sequences.get(n).truncate(text.size());
                float value = random.nextInt(100);
                append(small, sequences.get(n), value, value + 1, value + 5);
                text.addAll(List.of(value, value + 1, value + 5));

                float[] means =
                        small.attend(sequences.get(n), tokens(0, 0, 0)).out().toFloatArray();
                for (int query = 0; query < 3; query++) {
                    int end = text.size() - 2 + query;
                    double expected = text.subList(Math.max(0, end - 6), end).stream()
                            .mapToDouble(x -> x)
                            .average()
                            .orElseThrow();
                    assertThat(means[query]).isCloseTo((float) expected, within(1e-3f));
                }
                assertThat(sequences.get(n).length()).isEqualTo(text.size());
            }
            assertThat(sequences).allMatch(sequence -> sequence.length() > 300);
            sequences.forEach(KvCache.Sequence::close);
            assertThat(small.freePages()).isEqualTo(30);
        }
    }

    @Test
    void whatWouldSeeAFreedPageFailsAndChangesNothing() {
        try (KvCache small = sliding(1).paged(10, 2, 20).build()) {
            KvCache.Sequence sequence = small.newSequence();
            append(small, sequence, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 12);
            assertThat(small.freePages()).isEqualTo(2);
            assertThat(mean(small, sequence)).isCloseTo(2, within(1e-5f));
            assertThat(small.freePages()).isEqualTo(6);

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sequence.truncate(12))
                    .withMessageContaining("the first 8, which are freed");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> small.attend(sequence, tokens(0, 0, 0)))
                    .withMessageContaining("last 3 tokens");
            assertThat(mean(small, sequence)).isCloseTo(2, within(1e-5f));

            sequence.truncate(0);
            append(small, sequence, 7);
            assertThat(List.of(sequence.length(), mean(small, sequence))).isEqualTo(List.of(1L, 7f));
        }
        assertThatIllegalArgumentException()
                .isThrownBy(sliding(0).contiguous(1, 99)::build)
                .withMessageContaining("may hold 99");
        assertThatIllegalArgumentException()
                .isThrownBy(builder().freeBehindWindow(0).paged(9, 2, 18)::build)
                .withMessageContaining("left side");
    }

    @Test
    void aNewPageSendsOneEntryOfTheTable() {
        try (KvCache fine = builder().paged(100, 1, 100).build()) {
            KvCache.Sequence sequence = fine.newSequence();
            append(fine, sequence, 1);
            assertThat(mean(fine, sequence)).isOne();
            Counters before = fine.counters();
            append(fine, sequence, 7);
            assertThat(mean(fine, sequence)).isEqualTo(4);
            assertThat(fine.counters().minus(before).bytesUploaded()).isEqualTo(3 * Float.BYTES + Integer.BYTES);
        }
    }

    @Test
    void rejectsMisuse() {
        KvCache.Sequence sequence = cache.newSequence();
        Tensor two = tokens(1, 2);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cache.append(List.of(sequence.span(1), sequence.span(1)), two, two))
                .withMessageContaining("only once");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cache.append(List.of(sequence.span(1)), two, two))
                .withMessage("k must be f32[1, 1, 1], but is f32[2, 1, 1]");
        assertThatIllegalArgumentException().isThrownBy(() -> sequence.truncate(1));
        try (KvCache another = builder().contiguous(1, 4).build()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> mean(another, sequence))
                    .withMessageContaining("another cache");
        }
        sequence.close();
        assertThatIllegalStateException().isThrownBy(sequence::length).withMessage("the sequence is closed");
        cache.close();
        assertThatIllegalStateException().isThrownBy(cache::newSequence).withMessage("this cache is closed");
    }

    private static KvCacheBuilder builder() {
        return KvCache.builder(FLOAT32, 1, 1, 1).options(Options.causal().withEngine(Engine.CPU));
    }

    /** Each query sees six keys. */
    private static KvCacheBuilder sliding(int rollback) {
        return builder()
                .options(Options.causal().withWindow(5, 0).withEngine(Engine.CPU))
                .freeBehindWindow(rollback);
    }

    private static void append(KvCache cache, KvCache.Sequence sequence, float... values) {
        cache.append(sequence, tokens(values), tokens(values));
    }

    private static float mean(KvCache cache, KvCache.Sequence sequence) {
        return cache.attend(sequence, tokens(0)).out().get(0, 0, 0);
    }

    private static Tensor tokens(float... values) {
        return Tensor.of(values, values.length, 1, 1);
    }
}
