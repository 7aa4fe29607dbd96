package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import java.util.Set;
import org.junit.jupiter.api.Test;

/** Two sequences of three tokens, with equal scores: so each query gets the mean of the values that it sees. */
class AttentionMaskTest {
    private static final long[][] LEFT_AND_RIGHT = {{0, 1, 1}, {1, 1, 0}};
    private static final Tensor ZEROS = Tensor.of(new float[6], 2, 1, 3, 1);
    private static final Inputs INPUTS = Inputs.of(ZEROS, ZEROS, Tensor.of(new float[] {1, 2, 4, 1, 2, 4}, 2, 1, 3, 1));

    @Test
    void hidesPaddingOnEitherSide() {
        Inputs padded = INPUTS.withAttentionMask(LEFT_AND_RIGHT);

        assertOut(padded, Options.defaults(), 3, 3, 3, 1.5f, 1.5f, 1.5f);
        assertOut(padded, Options.causal(), 0, 2, 3, 1, 1.5f, 1.5f);
    }

    @Test
    void takesAnyNumberButZeroInAnyIntegerTypeAndLayout() {
        Tensor ids = Tensor.of(new long[] {0, 256, -1, 1L << 40, 2, 0}, 2, 3);
        Inputs bshd = Inputs.of(
                ZEROS.transpose(1, 2), ZEROS.transpose(1, 2), INPUTS.v().transpose(1, 2));

        for (Tensor tokens : new Tensor[] {
            ids, ids.copyAs(DataType.BOOL), ids.copyAs(DataType.BOOL).copyAs(DataType.INT32)
        }) {
            assertOut(bshd.withAttentionMask(tokens), Options.causal().withLayout(Layout.BSHD), 0, 2, 3, 1, 1.5f, 1.5f);
        }
    }

    @Test
    void joinsAMaskGivenBeforeOrAfter() {
        Tensor notTheSecond = Tensor.copyOf(new boolean[] {true, false, true});

        assertOut(
                INPUTS.withMask(notTheSecond).withAttentionMask(LEFT_AND_RIGHT), Options.defaults(), 4, 4, 4, 1, 1, 1);
        assertOut(
                INPUTS.withAttentionMask(LEFT_AND_RIGHT).withMask(Mask.of((_, key) -> key != 1)),
                Options.defaults(),
                4,
                4,
                4,
                1,
                1,
                1);
    }

    @Test
    void followsSeveralBatchAxesAndPackedSequences() {
        Tensor tokens = Tensor.of(new int[] {0, 1, 1, 1, 1, 0}, 2, 3);
        Tensor offsets = Tensor.of(new int[] {0, 2, 4});
        Tensor packed = Tensor.of(new float[4], 4, 1, 1);

        assertOut(
                Inputs.of(ZEROS.insertAxis(1), ZEROS.insertAxis(1), INPUTS.v().insertAxis(1))
                        .withAttentionMask(tokens.insertAxis(1)),
                Options.causal(),
                0,
                2,
                3,
                1,
                1.5f,
                1.5f);
        assertOut(
                Inputs.of(packed, packed, Tensor.of(new float[] {1, 2, 4, 8}, 4, 1, 1))
                        .withOffsets(offsets, offsets)
                        .withAttentionMask(tokens),
                Options.defaults(),
                2,
                2,
                6,
                6);
    }

    @Test
    void isReadAnewByEachCall() {
        long[] tokens = {1, 1, 1, 1, 1, 1};
        Inputs padded = INPUTS.withAttentionMask(Tensor.of(tokens, 2, 3));
        Result result = Attention.forward(padded, Options.defaults());
        Inputs capacity = INPUTS.withAttentionMask(Tensor.placeholder(DataType.INT64, 2, 3));

        try (PreparedAttention call = Attention.prepare(capacity, Options.defaults(), Set.of())) {
            tokens[0] = 0;
            call.upload(padded);
            call.forward();
            call.download(result);
        }

        assertThat(result.out().get(0, 0, 0, 0)).isCloseTo(3, within(1e-6f));
    }

    @Test
    void refusesWhatIsNoEntryForEachKey() {
        assertRefused("padded to one length", () -> INPUTS.withAttentionMask(new long[][] {{1, 1}, {1}}));
        assertRefused("must be [2, 3]", () -> plan(INPUTS.withAttentionMask(new long[][] {{1}, {1}})));
        assertRefused("must be [2, 3]", () -> plan(INPUTS.withAttentionMask(new long[3][3])));
        assertRefused("as mask", () -> plan(INPUTS.withAttentionMask(Tensor.allocate(DataType.BOOL, 2, 1, 3, 3))));
        assertRefused("as bias", () -> plan(INPUTS.withAttentionMask(Tensor.of(new float[6], 2, 3))));
    }

    @Test
    void namesTheRemedyForPaddingGivenAsAMaskOrBias() {
        assertRefused(
                "[2, 1, 1, 3], or give it as attention_mask",
                () -> plan(INPUTS.withMask(Tensor.allocate(DataType.BOOL, 2, 3))));
        assertRefused("attention_mask", () -> INPUTS.withMask(Tensor.of(new long[6], 2, 3)));
        assertRefused("reshape it to [2, 1, 1, 3]", () -> plan(INPUTS.withBias(Tensor.of(new float[6], 2, 3))));
    }

    private static void plan(Inputs inputs) {
        Attention.plan(inputs, Options.defaults());
    }

    private static void assertRefused(String remedy, Runnable call) {
        assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(remedy);
    }

    private static void assertOut(Inputs inputs, Options options, float... expected) {
        for (Engine engine : new Engine[] {Engine.AUTO, Engine.REFERENCE}) {
            assertThat(Attention.forward(inputs, options.withEngine(engine))
                            .out()
                            .toFloatArray())
                    .containsExactly(expected, within(1e-6f));
        }
    }
}
