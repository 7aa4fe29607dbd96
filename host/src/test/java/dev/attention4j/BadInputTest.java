package dev.attention4j;

import static dev.attention4j.DataType.BOOL;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.lang.foreign.Arena;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class BadInputTest {
    private static final Options PLAIN = Options.defaults();
    private static final Tensor Q = floats(2, 4, 3, 8);
    private static final Tensor K = floats(2, 2, 5, 8);
    private static final Inputs DENSE = Inputs.of(Q, K, K);
    private static final Inputs PACKED = Inputs.of(floats(6, 4, 8), floats(9, 2, 8), floats(9, 2, 8));

    @TestFactory
    List<DynamicTest> shapesAndTypes() {
        Tensor half = Tensor.allocate(FLOAT16, 2, 2, 5, 8);
        return List.of(
                rejects("q must be [batch, heads, length, size]", Inputs.of(floats(3, 8), K, K)),
                rejects("one head size", Inputs.of(floats(2, 4, 3, 7), K, K)),
                rejects("one batch size", Inputs.of(floats(1, 4, 3, 8), K, K)),
                rejects("the 2 heads of k must divide the 3 heads of q", Inputs.of(floats(2, 3, 3, 8), K, K)),
                rejects("k and v may differ only in their last axis", Inputs.of(Q, K, floats(2, 2, 6, 8))),
                rejects("k and v must have one type", Inputs.of(Q, K, half)),
                rejects("q must be f32 or have the type of k and v", Inputs.of(Q.copyAs(FLOAT16), K, K)),
                rejects("mask must broadcast to", DENSE.withMask(Tensor.allocate(BOOL, 3, 4))),
                rejects("bias must broadcast to", DENSE.withBias(floats(2, 2, 3, 5))),
                rejects("sinks must be [4]", DENSE.withSinks(floats(2))),
                rejects("describes 3 sequences", DENSE.withMask(Mask.padding(1, 2, 3))),
                rejects("was summarised for", DENSE.withMask(Mask.prefixLm(1).summarize(2, 4, 3, 4))),
                rejects("mask must be bool or uint8", () -> DENSE.withMask(floats(3, 5))),
                rejects("backward needs a dout", () -> Attention.backward(DENSE, PLAIN)),
                rejects("dout must be f32[2, 4, 3, 8]", () -> Attention.backward(DENSE.withDout(K), PLAIN)),
                rejects(
                        "of one type",
                        () -> Attention.backward(Inputs.of(Q, half, half).withDout(Q), PLAIN)));
    }

    @TestFactory
    List<DynamicTest> lengthsOffsetsAndPages() {
        Inputs paged = DENSE.withKvLengths(ints(5, 6));
        return List.of(
                rejects("kv_lengths[1] must be from 0 to 5, but is 6", paged),
                rejects("q_offsets must start at 0", PACKED.withOffsets(ints(1, 6), ints(0, 9))),
                rejects("q_offsets needs kv_offsets or kv_lengths", DENSE.withOffsets(ints(0, 6))),
                rejects("kv_offsets must never fall", PACKED.withOffsets(ints(0, 3, 6), ints(0, 9, 8))),
                rejects("ends at 7, but q has 6 tokens", PACKED.withOffsets(ints(0, 7), ints(0, 9))),
                rejects(
                        "cannot be combined",
                        PACKED.withOffsets(ints(0, 6), ints(0, 9)).withKvLengths(ints(9))),
                rejects(
                        "page_table needs kv_lengths",
                        DENSE.withPageTable(ints(0, 1).reshape(2, 1))),
                rejects(
                        "page_table[1,1] must name one of",
                        paged.withPageTable(ints(0, 9, 1, 2).reshape(2, 2))),
                rejects(
                        "backward does not take a page_table",
                        () -> Attention.backward(
                                paged.withPageTable(ints(0, 0, 1, 0).reshape(2, 2))
                                        .withDout(Q),
                                PLAIN)));
    }

    @TestFactory
    List<DynamicTest> memory() {
        Tensor freed;
        try (Arena arena = Arena.ofConfined()) {
            freed = Tensor.allocate(arena, FLOAT32, Q.shape());
        }
        Tensor lse = floats(2, 4, 3);
        Tensor readOnly = Tensor.wrap(FLOAT32, Q.memory().asReadOnly(), Q.shape());
        return List.of(
                rejects("q lies in an arena that is closed", Inputs.of(freed, K, K)),
                rejects("q is a placeholder", Inputs.of(Tensor.placeholder(FLOAT32, Q.shape()), K, K)),
                rejects(
                        "q must lie at a non-zero multiple of 4",
                        Inputs.of(Tensor.onDevice(FLOAT32, 258, Q.shape()), K, K)),
                rejects("must be given, and on the device", () -> Attention.bind(DENSE, PLAIN, new Result(Q, lse))),
                rejects("read-only", () -> Attention.forward(DENSE, PLAIN, new Result(readOnly, lse))),
                rejects("lse must be f32[2, 4, 3]", () -> Attention.forward(DENSE, PLAIN, new Result(Q, Q))),
                rejects(
                        "make its elements overlap",
                        () -> Attention.forward(
                                DENSE, PLAIN, new Result(floats(8).broadcastTo(Q.shape()), lse))));
    }

    @TestFactory
    List<DynamicTest> options() {
        return List.of(
                rejects("the scale must be a finite float32", () -> PLAIN.withScale(1e39)),
                rejects("the softcap must be a positive", () -> PLAIN.withSoftcap(-1)),
                rejects("dropout must be at least 0 and less than 1", () -> PLAIN.withDropout(1, 0)),
                rejects("each side of the window must be -1 or more", () -> PLAIN.withWindow(-2, 0)),
                rejects("has no device 'gpu9'", () -> Attention.forward(DENSE, PLAIN.withDevice("gpu9"))));
    }

    private static DynamicTest rejects(String cause, Inputs inputs) {
        return rejects(cause, () -> Attention.forward(inputs, PLAIN));
    }

    private static DynamicTest rejects(String cause, ThrowingCallable call) {
        return dynamicTest(
                cause,
                () -> assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(cause));
    }

    private static Tensor floats(long... shape) {
        return Tensor.allocate(FLOAT32, shape);
    }

    private static Tensor ints(int... values) {
        return Tensor.of(values);
    }
}
