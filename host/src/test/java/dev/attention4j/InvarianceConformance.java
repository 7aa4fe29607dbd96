package dev.attention4j;

import static dev.attention4j.internal.check.Trait.ALIBI;
import static dev.attention4j.internal.check.Trait.BATCH_INVARIANT;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.FP8;
import static dev.attention4j.internal.check.Trait.LATENT;
import static dev.attention4j.internal.check.Trait.SINKS;
import static dev.attention4j.internal.check.Trait.SOFTCAP;
import static dev.attention4j.internal.check.Trait.TOKEN_SCALES;
import static dev.attention4j.internal.check.Trait.WINDOW;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.attention4j.internal.check.Recipe;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** The part of {@link Conformance} about {@link Options#withBatchInvariant}. */
public abstract class InvarianceConformance extends FunctionConformance {
    /** A text's keys are a multiple of this, and so fill pages of 5, 16 and 80. */
    private static final int PAGE = 80;

    /** Some of a text's queries, counted from its first. */
    private record Queries(int from, int to) {}

    /** The last queries of a text over all its keys, in one call and in other ways. */
    private final class Text {
        private final Inputs all;
        private final Options options;
        private final Result whole;
        private final int earlierKeys;

        Text(Recipe recipe) {
            all = recipe.inputs();
            options = recipe.options();
            earlierKeys = recipe.sizes().keys() - recipe.sizes().queries();
            // A kernel that rescales or scales a whole tile for the sake of this row changes the bits of the others.
            Tensor loud = all.q().select(2, recipe.sizes().queries() - 3);
            float[] louder = loud.toFloatArray();
            for (int n = 0; n < louder.length; n++) {
                louder[n] *= 40;
            }
            loud.copyFrom(Tensor.of(louder, loud.shape()));
            whole = forward(all, options);
            assertRight(all, options, whole, Gradients.none());
        }

        /** Runs some queries over the keys that there are by then. */
        void assertAlone(Queries span) {
            Result result = forward(
                    with(all.q().slice(2, span.from, span.to), keys -> keys.slice(2, 0, earlierKeys + span.to)),
                    options);
            assertSame("alone", span, result.out().select(0, 0), result.lse().select(0, 0));
        }

        /** Runs a step in which each span is a sequence of its own. They share their pages. */
        void assertTogether(int pageSize, List<Queries> spans) {
            int[] offsets = new int[spans.size() + 1];
            Arrays.setAll(
                    offsets,
                    n -> spans.subList(0, n).stream()
                            .mapToInt(s -> s.to - s.from)
                            .sum());
            Tensor q = Tensor.allocate(
                    all.q().type(),
                    offsets[spans.size()],
                    all.q().size(1),
                    all.q().size(3));
            for (int n = 0; n < spans.size(); n++) {
                Tensor own = all.q().select(0, 0).slice(1, spans.get(n).from, spans.get(n).to);
                q.slice(0, offsets[n], offsets[n + 1]).copyFrom(own.transpose(0, 1));
            }
            int pages = (int) all.k().size(2) / pageSize;
            Inputs step = with(q, keys -> inPages(keys, pageSize))
                    .withOffsets(Tensor.of(offsets))
                    .withKvLengths(Tensor.of(
                            spans.stream().mapToInt(s -> earlierKeys + s.to).toArray()))
                    .withPageTable(
                            Tensor.of(IntStream.range(0, pages).toArray()).broadcastTo(spans.size(), pages));
            Result result = forward(step, options);
            for (int n = 0; n < spans.size(); n++) {
                assertSame(
                        "in a step over pages of " + pageSize,
                        spans.get(n),
                        result.out().slice(0, offsets[n], offsets[n + 1]).transpose(0, 1),
                        result.lse().slice(0, offsets[n], offsets[n + 1]).transpose(0, 1));
            }
        }

        private void assertSame(String how, Queries span, Tensor out, Tensor lse) {
            assertThat(lse.toFloatArray())
                    .as("lse of %s %s", span, how)
                    .isEqualTo(whole.lse().slice(2, span.from, span.to).toFloatArray());
            assertThat(out.toFloatArray())
                    .as("out of %s %s", span, how)
                    .isEqualTo(whole.out().slice(2, span.from, span.to).toFloatArray());
        }

        /** Returns the inputs with other queries, and with a change to each tensor that has a row for each key. */
        private Inputs with(Tensor q, UnaryOperator<Tensor> change) {
            Inputs inputs = all.isLatent()
                    ? Inputs.latent(q, change.apply(all.k()), (int) all.v().size(3))
                    : all.withTensors(q, change.apply(all.k()), change.apply(all.v()));
            return all.kScale().isEmpty()
                    ? inputs
                    : inputs.withScales(
                            change.apply(all.kScale().get()),
                            change.apply(all.vScale().orElseThrow()));
        }
    }

    @TestFactory
    Stream<DynamicTest> aTokenHasTheSameBitsInAnyBatch() {
        int queries = workLimit() < 10_000_000 ? 21 : isSlow() ? 70 : 300;
        int keys = PAGE * (workLimit() < 10_000_000 ? 4 : isSlow() ? 14 : 33);
        int size = workLimit() < 10_000_000 ? HEAD_SIZE : 64;
        Recipe text = Recipe.of(type(), queries, keys, size).heads(1, 2, 1).with(CAUSAL, BATCH_INVARIANT);
        Recipe prompt = Recipe.of(type(), 2 * PAGE, 2 * PAGE, size).with(CAUSAL, BATCH_INVARIANT);
        return Stream.of(
                        text,
                        text.with(FP8, TOKEN_SCALES),
                        prompt.heads(1, 2, 2).with(WINDOW, SOFTCAP, ALIBI, SINKS),
                        prompt.valueSize(size / 2).with(LATENT))
                .map(recipe -> dynamicTest(recipe.name(), () -> check(recipe)));
    }

    private void check(Recipe recipe) {
        var text = new Text(recipe);
        int last = recipe.sizes().queries();
        var token = new Queries(last - 1, last);
        var chunk = new Queries(last / 3, last - 4);
        text.assertAlone(token);
        text.assertAlone(new Queries(2, 3));
        text.assertAlone(chunk);
        text.assertTogether(16, List.of(new Queries(5, 6), chunk, new Queries(0, 0), token));
        text.assertTogether(5, List.of(token, new Queries(last - 3, last - 2), new Queries(7, 9)));
    }

    /** Cuts {@code [1, heads, keys, …]} into {@code [pages, heads, pageSize, …]}. */
    private static Tensor inPages(Tensor keys, int pageSize) {
        long[] shape = keys.shape();
        shape[0] = keys.size(1);
        shape[1] = keys.size(2) / pageSize;
        shape[2] = pageSize;
        return keys.reshape(shape).transpose(0, 1).copyAs(keys.type());
    }
}
