package dev.attention4j.internal.check;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BATCH_AXES;
import static dev.attention4j.internal.check.Trait.BATCH_INVARIANT;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.BSHD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.EVICTED;
import static dev.attention4j.internal.check.Trait.FP8;
import static dev.attention4j.internal.check.Trait.HEAD_SCALES;
import static dev.attention4j.internal.check.Trait.INT8;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.LATENT;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.PACKED_QUERIES;
import static dev.attention4j.internal.check.Trait.SHARED_KEYS;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.STRIDED;
import static dev.attention4j.internal.check.Trait.TOKEN_SCALES;
import static dev.attention4j.internal.check.Trait.UNSCALED;
import static dev.attention4j.internal.check.Trait.WINDOW;

import java.util.function.Function;
import java.util.stream.Stream;

/** The part of the {@link Sweep} about the caches and steps of a server. */
final class ServingSweep {
    private ServingSweep() {}

    static Stream<Recipe> cases() {
        return Stream.of(eightBits(), latent(), evicted(), mixedSteps()).flatMap(Function.identity());
    }

    /** Each type and each kind of scale, in decode and in prefill. */
    private static Stream<Recipe> eightBits() {
        return Stream.of(
                Recipe.of(BFLOAT16, 1, 1100, 128).heads(2, 8, 2).pagesOf(16).with(FP8),
                Recipe.of(FLOAT16, 1, 1100, 128).heads(2, 4, 1).pagesOf(16).with(INT8, TOKEN_SCALES),
                Recipe.of(BFLOAT16, 3, 700, 64).heads(4, 4, 2).pagesOf(5).with(INT8, HEAD_SCALES, CAUSAL, BSHD),
                Recipe.of(FLOAT32, 2, 600, 64).heads(2, 4, 2).pagesOf(16).with(FP8, TOKEN_SCALES, CAUSAL, SINKS),
                Recipe.of(BFLOAT16, 133, 171, 128).heads(2, 2, 2).with(FP8, HEAD_SCALES, CAUSAL, KV_LENGTHS),
                Recipe.of(FLOAT16, 70, 190, 64).heads(4, 2, 1).with(FP8, TOKEN_SCALES, PACKED, SOFTCAP, ALIBI),
                Recipe.of(FLOAT16, 37, 71, 256).with(FP8, UNSCALED, MASK, BIAS),
                Recipe.of(FLOAT32, 37, 71, 40).valueSize(24).with(INT8, UNSCALED),
                Recipe.of(BFLOAT16, 19, 45, 21)
                        .heads(4, 2, 2)
                        .with(INT8, TOKEN_SCALES, STRIDED, BATCH_AXES, SHARED_KEYS));
    }

    /** DeepSeek's decode with few heads and with many, and other sizes. */
    private static Stream<Recipe> latent() {
        return Stream.of(
                        Recipe.of(BFLOAT16, 1, 600, 576)
                                .valueSize(512)
                                .heads(2, 16, 1)
                                .pagesOf(64),
                        Recipe.of(BFLOAT16, 2, 150, 576)
                                .valueSize(512)
                                .heads(1, 128, 1)
                                .pagesOf(64)
                                .with(CAUSAL),
                        Recipe.of(FLOAT16, 1, 300, 576)
                                .valueSize(512)
                                .heads(2, 16, 1)
                                .pagesOf(16)
                                .with(FP8, TOKEN_SCALES),
                        Recipe.of(FLOAT32, 3, 300, 72)
                                .valueSize(64)
                                .heads(2, 4, 1)
                                .pagesOf(7)
                                .with(CAUSAL),
                        Recipe.of(FLOAT16, 70, 190, 96)
                                .valueSize(64)
                                .heads(2, 4, 2)
                                .with(CAUSAL, KV_LENGTHS, BSHD),
                        Recipe.of(BFLOAT16, 37, 71, 40)
                                .valueSize(33)
                                .heads(1, 2, 1)
                                .with(BACKWARD, CAUSAL))
                .map(recipe -> recipe.with(LATENT));
    }

    /** The window starts in the middle of a tile, behind which the pages are gone. */
    private static Stream<Recipe> evicted() {
        return Stream.of(FLOAT32, BFLOAT16)
                .flatMap(type -> Stream.of(
                        Recipe.of(type, 1, 700, 64).heads(3, 4, 1).pagesOf(16),
                        Recipe.of(type, 90, 333, 128).heads(2, 2, 1).pagesOf(8).with(CAUSAL),
                        Recipe.of(type, 20, 300, 32)
                                .heads(4, 2, 1)
                                .pagesOf(1)
                                .with(PACKED_QUERIES, INT8, TOKEN_SCALES)))
                .map(recipe -> recipe.with(EVICTED));
    }

    /** Chunks and single tokens in one step, over pages. */
    private static Stream<Recipe> mixedSteps() {
        return Stream.of(FLOAT32, BFLOAT16)
                .map(type ->
                        Recipe.of(type, 90, 600, 64).heads(5, 4, 1).pagesOf(16).with(PACKED_QUERIES, CAUSAL))
                .flatMap(step -> Stream.of(step, step.with(BATCH_INVARIANT, WINDOW, SINKS)));
    }
}
