package dev.attention4j;

import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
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
    void aNodeSeesItsAncestorsAndTheAcceptedPathStays() {
        try (KvCache trees = builder().paged(4, 2, 8).draftTrees(4).build()) {
            KvCache.Sequence sequence = trees.newSequence();
            append(trees, sequence, 2);
            List<KvCache.Span> step = List.of(sequence.draft(-1, -1, 0, 1));
            trees.append(step, tokens(0, 0, 0, 0), tokens(4, 10, 6, 3));

            assertThat(trees.attend(step, tokens(0, 0, 0, 0)).out().toFloatArray())
                    .containsExactly(new float[] {3, 6, 4, 5}, within(1e-5f));
            sequence.accept(3);
            append(trees, sequence, 1);
            assertThat(mean(trees, sequence)).isCloseTo(4, within(1e-5f));
            assertThat(trees.freePages()).isEqualTo(2);
        }
    }

    @Test
    void aDraftMustBeWellFormedAndEndBeforeAnythingElse() {
        try (KvCache trees = builder().paged(4, 2, 8).draftTrees(3).build()) {
            KvCache.Sequence sequence = trees.newSequence();
            assertThatIllegalStateException()
                    .isThrownBy(() -> sequence.accept(-1))
                    .withMessageContaining("no draft tree");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sequence.draft(-1, 1))
                    .withMessageContaining("parent of node 1");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sequence.draft(-1, 0, 0, 0))
                    .withMessageContaining("may have 3 nodes");
            sequence.draft(-1, -1);

            assertThatIllegalStateException()
                    .isThrownBy(() -> sequence.draft(0))
                    .withMessageContaining("append the nodes");
            assertThatIllegalStateException()
                    .isThrownBy(() -> append(trees, sequence, 1, 2, 3))
                    .withMessageContaining("only its nodes");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sequence.accept(0))
                    .withMessageContaining("one of the 0 that");
            append(trees, sequence, 1, 2);
            assertThatIllegalStateException().isThrownBy(sequence::fork).withMessageContaining("has a draft tree");
            assertThatIllegalStateException()
                    .isThrownBy(() -> sequence.truncate(1))
                    .withMessageContaining("has a draft tree");
            assertThatIllegalStateException()
                    .isThrownBy(() -> trees.reserve(List.of(sequence.span(1)), 1))
                    .withMessageContaining("has a draft tree");
            sequence.accept(1);
            assertThat(mean(trees, sequence)).isEqualTo(2);
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cache.newSequence().draft(-1))
                .withMessageContaining("draftTrees");
    }

    @Test
    void eachStepReadsAFunctionsTablesAnewAndSendsThemOnlyIfTheyChanged() {
        int[] shown = {1, 1, 0};
        Options options = Options.causal().withEngine(Engine.CPU).withVisible((_, _, _, j) -> shown[j] != 0);
        try (KvCache masked = builder().options(options).contiguous(1, 3).build()) {
            KvCache.Sequence sequence = masked.newSequence();
            append(masked, sequence, 1, 3, 8);
            assertThat(mean(masked, sequence)).isCloseTo(2, within(1e-5f));

            shown[2] = 1;
            assertThat(mean(masked, sequence)).isCloseTo(4, within(1e-5f));
            Counters before = masked.counters();
            assertThat(mean(masked, sequence)).isCloseTo(4, within(1e-5f));
            assertThat(masked.counters().minus(before).bytesUploaded()).isEqualTo(Float.BYTES);
        }
    }

    @Test
    void theBuilderNamesWhatDoesNotGoTogether() {
        Tensor one = Tensor.of(new float[] {1});
        Supplier<KvCacheBuilder> narrow =
                () -> KvCache.builder(DataType.INT8, 2, 2, 4).contiguous(1, 4);
        Map<String, ThrowingCallable> mistakes = Map.of(
                "scales are for an fp8 or int8 cache", () -> builder().scales(one, one),
                "k_scale must be f32 and broadcast to [1, 2]", narrow.get().scales(Tensor.of(new float[3]), one)::build,
                "v_scale must be positive and finite, but holds 0",
                        narrow.get().scales(one, Tensor.of(new float[1]))::build,
                "must have their scales", narrow.get().latent(2).scales(one, Tensor.of(new float[] {2}))::build,
                "must fit in a key of 4", narrow.get().latent(5)::build,
                "needs causal options", narrow.get().draftTrees(2).options(Options.defaults())::build,
                "cannot be batch-invariant",
                        builder()
                                .paged(9, 2, 18)
                                .freeBehindWindow(0)
                                .options(Options.causal().withWindow(2, 0).withBatchInvariant(true))::build,
                "needs values beside its keys", () -> cache.append(cache.newSequence(), tokens(1)));

        mistakes.forEach((cause, mistake) ->
                assertThatIllegalArgumentException().isThrownBy(mistake).withMessageContaining(cause));
        try (KvCache latent = builder().latent(1).contiguous(1, 1).build()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> append(latent, latent.newSequence(), 1))
                    .withMessageContaining("takes only keys");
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
