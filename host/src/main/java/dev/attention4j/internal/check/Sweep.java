package dev.attention4j.internal.check;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BATCH_AXES;
import static dev.attention4j.internal.check.Trait.BATCH_SLOPES;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.BSHD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DLSE;
import static dev.attention4j.internal.check.Trait.DOMINANT_KEY;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.F32_QUERY;
import static dev.attention4j.internal.check.Trait.INFINITE_SINK;
import static dev.attention4j.internal.check.Trait.KEY_BIAS;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.LAMBDA_MASK;
import static dev.attention4j.internal.check.Trait.LARGE_DSCORES;
import static dev.attention4j.internal.check.Trait.LARGE_SCORES;
import static dev.attention4j.internal.check.Trait.LOWEST_BIAS;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.NAN_BEHIND_BIAS;
import static dev.attention4j.internal.check.Trait.NAN_QUERY;
import static dev.attention4j.internal.check.Trait.NEGATIVE_OFFSET;
import static dev.attention4j.internal.check.Trait.NEGATIVE_SCALE;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.PACKED_QUERIES;
import static dev.attention4j.internal.check.Trait.PADDING_MASK;
import static dev.attention4j.internal.check.Trait.SHARED_KEYS;
import static dev.attention4j.internal.check.Trait.SHARED_MEAN;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.STEEP_BIAS;
import static dev.attention4j.internal.check.Trait.STRIDED;
import static dev.attention4j.internal.check.Trait.TOP_LEFT;
import static dev.attention4j.internal.check.Trait.TOTAL;
import static dev.attention4j.internal.check.Trait.WIDE_SCORES;
import static dev.attention4j.internal.check.Trait.WINDOW;
import static dev.attention4j.internal.check.Trait.ZERO_SCALE;

import dev.attention4j.DataType;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** The built-in cases, which every engine must pass or refuse. */
public final class Sweep {
    private static final Trait[] EVERY_OPTION = {CAUSAL, WINDOW, SOFTCAP, ALIBI, SINKS, BIAS, MASK, DROPOUT};

    private Sweep() {}

    public static List<Recipe> cases() {
        return Stream.of(
                        manyTiles(),
                        sizes(),
                        edges(),
                        options(),
                        combinations(),
                        decoding(),
                        shapes(),
                        limits(),
                        training(),
                        cancellation(),
                        ServingSweep.cases(),
                        FunctionSweep.cases())
                .flatMap(Function.identity())
                .toList();
    }

    /** Ragged lengths over many tiles, at the common head sizes, in every type. */
    private static Stream<Recipe> manyTiles() {
        return Stream.of(FLOAT32, FLOAT16, BFLOAT16)
                .flatMap(type -> Stream.of(64, 128, 256)
                        .flatMap(size -> Stream.of(
                                Recipe.of(type, 299, 523, size).with(BACKWARD),
                                Recipe.of(type, 401, 431, size).heads(1, 2, 1).with(BACKWARD, CAUSAL))));
    }

    private static Stream<Recipe> sizes() {
        return Stream.of(
                        Recipe.of(FLOAT32, 37, 71, 1),
                        Recipe.of(FLOAT16, 37, 71, 1),
                        Recipe.of(BFLOAT16, 67, 41, 7).heads(2, 3, 1),
                        Recipe.of(FLOAT16, 113, 203, 40).with(CAUSAL),
                        Recipe.of(FLOAT32, 113, 203, 59).with(BSHD),
                        Recipe.of(BFLOAT16, 131, 131, 80).heads(1, 4, 2).with(CAUSAL),
                        Recipe.of(FLOAT16, 131, 150, 192).valueSize(128).with(CAUSAL),
                        Recipe.of(BFLOAT16, 70, 90, 24).valueSize(200),
                        Recipe.of(FLOAT16, 45, 77, 255),
                        Recipe.of(BFLOAT16, 45, 77, 300).valueSize(3),
                        Recipe.of(FLOAT32, 45, 77, 512).with(CAUSAL),
                        Recipe.of(BFLOAT16, 19, 23, 576).valueSize(520))
                .map(recipe -> recipe.with(BACKWARD));
    }

    private static Stream<Recipe> edges() {
        return Stream.of(FLOAT32, FLOAT16)
                .flatMap(type -> Stream.of(
                        Recipe.of(type, 1, 1, 64).with(BACKWARD),
                        Recipe.of(type, 799, 3, 64).with(BACKWARD, CAUSAL),
                        Recipe.of(type, 128, 128, 64).with(BACKWARD, CAUSAL),
                        Recipe.of(type, 5, 0, 64).heads(2, 2, 1).with(BACKWARD, SINKS),
                        Recipe.of(type, 0, 5, 64).heads(2, 2, 1).with(BACKWARD),
                        Recipe.of(type, 70, 70, 64).with(NAN_QUERY, CAUSAL),
                        // More heads in all than one axis of a GPU's grid holds.
                        Recipe.of(type, 2, 3, 2).heads(4099, 16, 16)));
    }

    /** Each option alone, in a 16-bit type that every engine takes and in f32, where an error shows most. */
    private static Stream<Recipe> options() {
        return Stream.of(
                        List.of(CAUSAL, TOP_LEFT),
                        List.of(CAUSAL, NEGATIVE_OFFSET),
                        List.of(WINDOW),
                        List.of(NEGATIVE_SCALE),
                        List.of(ZERO_SCALE, CAUSAL),
                        List.of(LARGE_SCORES),
                        List.of(SOFTCAP),
                        List.of(DROPOUT),
                        List.of(ALIBI),
                        List.of(SINKS),
                        List.of(BIAS),
                        List.of(KEY_BIAS),
                        List.of(LOWEST_BIAS),
                        List.of(MASK),
                        List.of(PADDING_MASK),
                        List.of(LAMBDA_MASK),
                        List.of(KV_LENGTHS),
                        List.of(PACKED),
                        List.of(STRIDED))
                .map(traits -> traits.toArray(Trait[]::new))
                .flatMap(traits -> Stream.of(FLOAT32, FLOAT16)
                        .map(type ->
                                Recipe.of(type, 133, 171, 64).heads(2, 2, 1).with(traits)))
                .map(recipe -> recipe.with(BACKWARD));
    }

    private static Stream<Recipe> combinations() {
        return Stream.of(FLOAT32, BFLOAT16)
                .flatMap(type -> Stream.of(
                        combined(type, 64).with(BACKWARD, PACKED),
                        combined(type, 128).with(BACKWARD, KV_LENGTHS, BSHD),
                        combined(type, 20).with(BACKWARD, STRIDED),
                        combined(type, 64).pagesOf(7),
                        Recipe.of(type, 290, 330, 256)
                                .heads(1, 2, 2)
                                .with(EVERY_OPTION)
                                .with(BACKWARD),
                        Recipe.of(type, 330, 390, 128).heads(1, 2, 2).with(BACKWARD, MASK),
                        Recipe.of(type, 256, 256, 64).heads(2, 2, 2).with(BACKWARD, CAUSAL, PADDING_MASK, DROPOUT),
                        Recipe.of(type, 70, 90, 64).heads(2, 2, 2).with(BACKWARD, LOWEST_BIAS, CAUSAL, SINKS)));
    }

    /** Other ways to shape a batch, in views that engines can take and in some that they cannot. */
    private static Stream<Recipe> shapes() {
        return Stream.of(FLOAT32, BFLOAT16)
                .map(type -> Recipe.of(type, 19, 45, 32).heads(4, 2, 1))
                .flatMap(small -> Stream.of(
                        small.with(BACKWARD, BATCH_AXES, BSHD, KV_LENGTHS, MASK, DROPOUT),
                        small.with(BACKWARD, BATCH_AXES, STRIDED, KEY_BIAS, SHARED_KEYS),
                        small.with(BACKWARD, SHARED_KEYS, KV_LENGTHS, BATCH_SLOPES),
                        small.with(BACKWARD, PACKED, WIDE_SCORES, MASK, BIAS, BATCH_SLOPES),
                        small.pagesOf(16).with(BATCH_AXES, WIDE_SCORES, MASK, BIAS),
                        small.pagesOf(16).with(PACKED_QUERIES, CAUSAL, WINDOW),
                        small.with(BACKWARD, PACKED_QUERIES, CAUSAL, MASK, SHARED_KEYS)));
    }

    /** Infinities that must not become NaN, in prefill and where keys are split. */
    private static Stream<Recipe> limits() {
        return Stream.of(FLOAT32, BFLOAT16)
                .flatMap(type -> Stream.of(
                        Recipe.of(type, 37, 71, 32).heads(1, 2, 1).with(NAN_BEHIND_BIAS, SOFTCAP),
                        Recipe.of(type, 37, 71, 32).heads(1, 2, 1).with(BACKWARD, INFINITE_SINK, DLSE, KEY_BIAS),
                        Recipe.of(type, 1, 1100, 64).heads(1, 2, 1).with(NAN_BEHIND_BIAS, INFINITE_SINK)));
    }

    /** Backward with a gradient of lse, and over a part of the keys. */
    private static Stream<Recipe> training() {
        return Stream.of(FLOAT32, BFLOAT16)
                .map(type -> Recipe.of(type, 37, 71, 32).heads(2, 2, 1).with(BACKWARD))
                .flatMap(small -> Stream.of(
                        small.with(DLSE, BSHD, SINKS, CAUSAL, NEGATIVE_OFFSET),
                        small.with(TOTAL, CAUSAL, NEGATIVE_OFFSET),
                        small.with(TOTAL, DLSE, PACKED, SINKS, BIAS, DROPOUT)));
    }

    /** Gradients that are small differences of large terms, and so show any 16-bit rounding on their way. */
    private static Stream<Recipe> cancellation() {
        Stream<Recipe> differences = Stream.of(FLOAT16, BFLOAT16)
                .flatMap(type -> Stream.of(DOMINANT_KEY, SHARED_MEAN, STEEP_BIAS)
                        .map(trait -> Recipe.of(type, 70, 70, 64).with(BACKWARD, CAUSAL, trait)));
        return Stream.concat(
                differences, Stream.of(Recipe.of(FLOAT16, 9, 5, 128).with(BACKWARD, LARGE_DSCORES)));
    }

    private static Recipe combined(DataType type, int headSize) {
        return Recipe.of(type, 140, 200, headSize).heads(4, 4, 2).with(EVERY_OPTION);
    }

    /** Few queries against many keys, which engines split. */
    private static Stream<Recipe> decoding() {
        Stream<Recipe> alike = Stream.of(FLOAT32, BFLOAT16)
                .flatMap(type -> Stream.of(
                        Recipe.of(type, 1, 3001, 128).heads(1, 8, 2).with(CAUSAL),
                        Recipe.of(type, 1, 1100, 128).heads(4, 8, 2).pagesOf(16),
                        Recipe.of(type, 1, 700, 64).heads(4, 3, 3).pagesOf(1).with(WINDOW),
                        Recipe.of(type, 3, 900, 64).heads(4, 6, 2).with(KV_LENGTHS, CAUSAL, SOFTCAP, ALIBI, SINKS),
                        Recipe.of(type, 2, 600, 80).heads(2, 24, 1).pagesOf(256).with(CAUSAL, BSHD),
                        Recipe.of(type, 4, 1300, 256).heads(2, 2, 1).with(MASK, KEY_BIAS, DROPOUT),
                        Recipe.of(type, 1, 1500, 64).heads(1, 4, 2).with(BACKWARD, SINKS)));
        Stream<Recipe> mixed = Stream.of(
                Recipe.of(FLOAT16, 1, 1100, 128).heads(2, 4, 1).pagesOf(16).with(F32_QUERY),
                Recipe.of(BFLOAT16, 70, 190, 64).heads(1, 2, 1).with(F32_QUERY, CAUSAL));
        return Stream.concat(alike, mixed);
    }
}
