package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The part of {@link Conformance} about KV caches. */
public abstract class CacheConformance extends PreparedConformance {
    private static final int HEADS = 4;
    private static final int KEY_HEADS = 2;

    /** All the tokens of a text, as {@code [1, tokens, heads, size]}. */
    private record Text(Inputs all) {
        Tensor q(int from, int to) {
            return all.q().select(0, 0).slice(0, from, to);
        }

        Tensor k(int from, int to) {
            return all.k().select(0, 0).slice(0, from, to);
        }

        Tensor v(int from, int to) {
            return all.v().select(0, 0).slice(0, from, to);
        }

        /** Returns the plain call that a step with these queries must equal. */
        Inputs step(int from, int to) {
            return all.withTensors(
                    all.q().slice(1, from, to), all.k().slice(1, 0, to), all.v().slice(1, 0, to));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 16, 100})
    void prefillAndDecodeEqualPlainAttention(int pageSize) {
        Options options = Options.causal().withWindow(25, 0).withSoftcap(4);
        Text text = new Text(textRecipe(40).with(Trait.ALIBI, Trait.SINKS).inputs());
        KvCacheBuilder builder = builder(options)
                .paged(Math.ceilDiv(40, pageSize), pageSize, 40)
                .alibiSlopes(text.all.alibiSlopes().orElseThrow())
                .sinks(text.all.sinks().orElseThrow());
        try (KvCache cache = builder.build(planner());
                KvCache.Sequence sequence = cache.newSequence()) {
            int from = 0;
            for (int to : new int[] {31, 32, 33, 36, 37}) {
                cache.append(sequence, text.k(from, to), text.v(from, to));
                assertStep(text.step(from, to), options, cache.attend(sequence, text.q(from, to)));
                from = to;
            }
        }
    }

    @Test
    void aWindowRunsOnInFewPages() {
        Options options = Options.causal().withWindow(9, 0);
        Text text = new Text(textRecipe(40).with(Trait.ALIBI).inputs());
        KvCacheBuilder builder = builder(options)
                .paged(5, 4, 20)
                .layers(2)
                .freeBehindWindow(0)
                .alibiSlopes(text.all.alibiSlopes().orElseThrow());
        try (KvCache cache = builder.build(planner())) {
            List<KvCache.Span> step = List.of(cache.newSequence().span(4));
            var result = new Result(
                    Tensor.allocate(type(), 4, HEADS, HEAD_SIZE), Tensor.allocate(DataType.FLOAT32, 4, HEADS));
            for (int at = 0; at < 40; at += 4) {
                for (int layer = 0; layer < 2; layer++) {
                    cache.layer(layer).append(step, text.k(at, at + 4), text.v(at, at + 4));
                    cache.layer(layer).attend(step, text.q(at, at + 4), result);
                    assertStep(text.step(at, at + 4), options, result);
                }
            }
        }
    }

    @Test
    void takesFloat32QueriesOverASixteenBitCache() {
        Recipe recipe = Recipe.of(DataType.BFLOAT16, 12, 12, HEAD_SIZE)
                .heads(1, HEADS, KEY_HEADS)
                .with(Trait.BSHD, Trait.F32_QUERY);
        assumeTrue(covers(recipe));
        Text text = new Text(recipe.inputs());
        KvCacheBuilder builder = KvCache.builder(DataType.BFLOAT16, HEADS, KEY_HEADS, HEAD_SIZE)
                .queryType(DataType.FLOAT32)
                .options(where(Options.causal()))
                .contiguous(1, 12);
        try (KvCache cache = builder.build(planner())) {
            KvCache.Sequence sequence = cache.newSequence();
            cache.append(sequence, text.k(0, 12), text.v(0, 12));
            assertStep(text.step(11, 12), Options.causal(), cache.attend(sequence, text.q(11, 12)));
        }
    }

    @Test
    void forksShareAPrefixAndPrefillSharesAStepWithDecode() {
        Text first = new Text(textRecipe(30).inputs());
        Text second = new Text(textRecipe(31).inputs());
        second.k(0, 10).copyFrom(first.k(0, 10));
        second.v(0, 10).copyFrom(first.v(0, 10));
        try (KvCache cache = builder(Options.causal()).paged(12, 4, 32).build(planner())) {
            KvCache.Sequence parent = cache.newSequence();
            cache.append(parent, first.k(0, 14), first.v(0, 14));
            KvCache.Sequence child = parent.fork();
            child.truncate(10);

            List<KvCache.Span> batch =
                    List.of(child.span(20), cache.newSequence().span(0), parent.span(1));
            cache.append(batch, join(second.k(10, 30), first.k(14, 15)), join(second.v(10, 30), first.v(14, 15)));
            Result both = cache.attend(batch, join(second.q(10, 30), first.q(14, 15)));

            assertStep(second.step(10, 30), Options.causal(), rows(both, 0, 20));
            assertStep(first.step(14, 15), Options.causal(), rows(both, 20, 21));
            assertThat(cache.freePages()).isEqualTo(12 - 2 - 2 - 6);
        }
    }

    @Test
    void decodingCompilesNothingAllocatesNothingAndMovesOnlyTheNewToken() {
        int steps = isSlow() ? 16 : 1000;
        int warmUp = 16;
        Text text = new Text(textRecipe(warmUp + steps).inputs());
        try (KvCache cache =
                builder(Options.causal()).paged(64, 16, 1024).largestStep(1, 16).build(planner())) {
            KvCache.Sequence sequence = cache.newSequence();
            cache.append(sequence, text.k(0, warmUp - 1), text.v(0, warmUp - 1));
            Result last = decode(cache, sequence, text);
            Counters warm = cache.counters();
            for (int step = 0; step < steps; step++) {
                last = decode(cache, sequence, text);
            }

            Counters spent = cache.counters().minus(warm);
            long token = (HEADS + 2L * KEY_HEADS) * HEAD_SIZE * type().bytes();
            long arguments = 1024;
            assertThat(spent.compilations()).isZero();
            assertThat(spent.allocations()).isZero();
            assertThat(spent.bytesUploaded()).isBetween(steps * token, steps * (token + arguments));
            assertStep(text.step(warmUp + steps - 1, warmUp + steps), Options.causal(), last);
        }
    }

    @Test
    void fixedSplitsKeepASequencesBitsFromItsNeighbours() {
        int length = isSlow() ? 70 : 900;
        Text text = new Text(textRecipe(length).inputs());
        Options options = Options.causal().withTiling(Tiling.AUTO.withSplits(3));
        try (KvCache cache =
                builder(options).contiguous(2, length).largestStep(2, 2).build(planner())) {
            KvCache.Sequence mine = cache.newSequence();
            KvCache.Sequence neighbour = cache.newSequence();
            cache.append(mine, text.k(0, length / 2), text.v(0, length / 2));
            cache.append(neighbour, text.k(0, length), text.v(0, length));

            Result alone = cache.attend(mine, text.q(1, 2));
            Result together = cache.attend(List.of(neighbour.span(1), mine.span(1)), text.q(0, 2));

            assertThat(rows(together, 1, 2).out().toFloatArray())
                    .isEqualTo(alone.out().toFloatArray());
        }
    }

    @TestFactory
    Stream<DynamicTest> aCacheAgreesWithItsModel() {
        return DynamicTest.stream(CacheModel.kinds(type()), kind -> {
            var model = new CacheModel(this, kind, UnaryOperator.identity());
            model.run(isSlow() ? 4 : 80);
            if (!isSlow()) {
                assertThat(model.timesFull()).isPositive();
                assertThat(model.turnover() > 1)
                        .as("whether a text outgrew the cache")
                        .isEqualTo(kind.slides());
            }
        });
    }

    /** The one key has all the weight, so the result is its value as the cache keeps it. */
    @ParameterizedTest
    @EnumSource(names = {"FLOAT8_E4M3", "INT8"})
    void anEightBitCacheRoundsToEvenAndSaturates(DataType stored) {
        float inf = Float.POSITIVE_INFINITY;
        float[] given = {
            inf, -inf, 1e30f, -465, 127.5f, -128.6f, 2.5f, 3.5f, 17, 19, -0.4f, 0x1p-10f, 0x3p-10f, 0x1.fp-7f, -0f, 1
        };
        float[] asFp8 = {448, -448, 448, -448, 128, -128, 2.5f, 3.5f, 16, 20, -0.40625f, 0, 0x1p-8f, 0x1p-6f, 0, 1};
        float[] asInt8 = {127, -128, 127, -128, 127, -128, 2, 4, 17, 19, 0, 0, 0, 0, 0, 1};
        float[] withInfinity = new float[HEAD_SIZE];
        withInfinity[0] = -3;
        withInfinity[1] = inf;
        float[] saturated = withInfinity.clone();
        saturated[1] = 3;
        Tensor one = Tensor.of(new float[] {1});

        assertThat(kept(stored, builder -> builder.scales(one, one), given))
                .containsExactly(stored == DataType.INT8 ? asInt8 : asFp8, within(1e-4f));
        assertThat(kept(stored, builder -> builder, withInfinity)).containsExactly(saturated, within(0.01f));
    }

    @Test
    void anInvariantCacheGivesATokenTheSameBitsInAPromptAndAlone() {
        int length = isSlow() ? 40 : 700;
        Text text = new Text(textRecipe(length).inputs());
        KvCacheBuilder builder =
                builder(Options.causal().withBatchInvariant(true)).paged(length, 3, length);
        try (KvCache cache = builder.largestStep(1, length).build(planner())) {
            KvCache.Sequence sequence = cache.newSequence();
            cache.append(sequence, text.k(0, length), text.v(0, length));
            Result prompt = cache.attend(sequence, text.q(0, length));
            sequence.truncate(length - 5);

            assertThat(decode(cache, sequence, text).out().toFloatArray())
                    .isEqualTo(rows(prompt, length - 5, length - 4).out().toFloatArray());
        }
    }

    /** A plain call turns these functions into a window and a block mask, where a cache evaluates them. */
    @Test
    void anInvariantCacheHasTheBitsOfAPlainCallUnderAMaskFunction() {
        int length = isSlow() ? 40 : 700;
        Inputs inputs = textRecipe(length).inputs();
        Text text = new Text(inputs);
        for (VisibleFunction visible :
                List.<VisibleFunction>of((_, _, p, j) -> p - j < 30, (_, _, p, j) -> j < 4 || p - j < 20)) {
            Options options = Options.causal().withVisible(visible).withBatchInvariant(true);
            Tensor prompt = forward(inputs, options.withLayout(Layout.BSHD)).out();
            try (KvCache cache = builder(options).paged(length, 3, length).build(planner())) {
                KvCache.Sequence sequence = cache.newSequence();
                cache.append(sequence, text.k(0, length - 1), text.v(0, length - 1));

                assertThat(decode(cache, sequence, text).out().toFloatArray())
                        .isEqualTo(prompt.select(1, length - 1).toFloatArray());
            }
        }
    }

    /** Appends a value under a key of zeros, whose scale would be 0 if nothing held it up. */
    private float[] kept(DataType stored, UnaryOperator<KvCacheBuilder> scaled, float[] value) {
        KvCacheBuilder builder =
                KvCache.builder(stored, 1, 1, HEAD_SIZE).queryType(type()).options(where(Options.causal()));
        try (KvCache cache = scaled.apply(builder).paged(2, 4, 8).build(planner())) {
            KvCache.Sequence sequence = cache.newSequence();
            Tensor zeros = Tensor.allocate(type(), 1, 1, HEAD_SIZE);
            cache.append(sequence, zeros, Tensor.of(value, 1, 1, HEAD_SIZE));
            return cache.attend(sequence, zeros).out().toFloatArray();
        }
    }

    private static Result decode(KvCache cache, KvCache.Sequence sequence, Text text) {
        int at = (int) sequence.length();
        cache.append(sequence, text.k(at, at + 1), text.v(at, at + 1));
        return cache.attend(sequence, text.q(at, at + 1));
    }

    private void assertStep(Inputs plain, Options options, Result step) {
        var result = new Result(step.out().insertAxis(0), step.lse().insertAxis(0));
        assertRight(plain, options.withLayout(Layout.BSHD), result, Gradients.none());
    }

    private Recipe textRecipe(int tokens) {
        return recipe(tokens, tokens).heads(1, HEADS, KEY_HEADS).with(Trait.BSHD);
    }

    private KvCacheBuilder builder(Options options) {
        return KvCache.builder(type(), HEADS, KEY_HEADS, HEAD_SIZE).options(where(options));
    }

    private static Result rows(Result result, int from, int to) {
        return new Result(result.out().slice(0, from, to), result.lse().slice(0, from, to));
    }

    private static Tensor join(Tensor one, Tensor other) {
        Tensor both = Tensor.allocate(one.type(), one.size(0) + other.size(0), one.size(1), one.size(2));
        both.slice(0, 0, one.size(0)).copyFrom(one);
        both.slice(0, one.size(0), both.size(0)).copyFrom(other);
        return both;
    }
}
