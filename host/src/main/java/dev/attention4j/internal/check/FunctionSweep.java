package dev.attention4j.internal.check;

import static dev.attention4j.DataType.BFLOAT16;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.BATCH_AXES;
import static dev.attention4j.internal.check.Trait.BIAS;
import static dev.attention4j.internal.check.Trait.BRANCHES;
import static dev.attention4j.internal.check.Trait.BSHD;
import static dev.attention4j.internal.check.Trait.BUCKETS;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.DECAY;
import static dev.attention4j.internal.check.Trait.DLSE;
import static dev.attention4j.internal.check.Trait.DOCUMENTS;
import static dev.attention4j.internal.check.Trait.DROPOUT;
import static dev.attention4j.internal.check.Trait.FP8;
import static dev.attention4j.internal.check.Trait.GATHERED;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.LATENT;
import static dev.attention4j.internal.check.Trait.MASK;
import static dev.attention4j.internal.check.Trait.NEIGHBOURHOOD;
import static dev.attention4j.internal.check.Trait.PACKED;
import static dev.attention4j.internal.check.Trait.PACKED_QUERIES;
import static dev.attention4j.internal.check.Trait.RELATIVE_TABLE;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.TOKEN_SCALES;
import static dev.attention4j.internal.check.Trait.WINDOW;

import java.util.function.Function;
import java.util.stream.Stream;

/** The part of the {@link Sweep} about score and mask functions, and the gradients of their tables. */
final class FunctionSweep {
    private FunctionSweep() {}

    static Stream<Recipe> cases() {
        return Stream.of(alone(), combined(), decoding()).flatMap(Function.identity());
    }

    private static Stream<Recipe> alone() {
        return Stream.of(RELATIVE_TABLE, BUCKETS, DECAY, BRANCHES, GATHERED, DOCUMENTS, NEIGHBOURHOOD)
                .flatMap(trait -> Stream.of(FLOAT32, FLOAT16)
                        .map(type ->
                                Recipe.of(type, 133, 171, 64).heads(2, 2, 1).with(BACKWARD, trait)));
    }

    /** With the built-in steps before them, and with sequences that have their own offsets. */
    private static Stream<Recipe> combined() {
        return Stream.of(FLOAT32, BFLOAT16)
                .flatMap(type -> Stream.of(
                        Recipe.of(type, 90, 140, 128).heads(4, 2, 1).with(PACKED, RELATIVE_TABLE, DOCUMENTS, DROPOUT),
                        Recipe.of(type, 70, 90, 64).heads(2, 2, 2).with(DECAY, SOFTCAP, BIAS, ALIBI, SINKS, MASK, DLSE),
                        Recipe.of(type, 19, 45, 20)
                                .heads(4, 2, 1)
                                .with(GATHERED, KV_LENGTHS, BATCH_AXES, BSHD, WINDOW)))
                .map(recipe -> recipe.with(BACKWARD));
    }

    private static Stream<Recipe> decoding() {
        return Stream.of(FLOAT32, BFLOAT16)
                .flatMap(type -> Stream.of(
                        Recipe.of(type, 1, 1100, 128).heads(2, 8, 2).pagesOf(16).with(BUCKETS, DOCUMENTS),
                        Recipe.of(type, 3, 600, 64).heads(2, 4, 1).pagesOf(5).with(GATHERED, CAUSAL, FP8, TOKEN_SCALES),
                        Recipe.of(type, 2, 300, 96).valueSize(64).heads(2, 4, 1).with(DECAY, LATENT, KV_LENGTHS),
                        Recipe.of(type, 40, 300, 64)
                                .heads(4, 2, 1)
                                .pagesOf(16)
                                .with(PACKED_QUERIES, BRANCHES, NEIGHBOURHOOD)));
    }
}
