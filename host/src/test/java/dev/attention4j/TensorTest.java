package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class TensorTest {
    private final float[] values = {0, 1, 2, 3, 4, 5};
    private final Tensor matrix = Tensor.of(values, 2, 3);

    @Test
    void viewsShareTheArray() {
        matrix.transpose(0, 1).slice(0, 1, 3).select(1, 1).set(9, 1);
        assertThat(values).containsExactly(0, 1, 2, 3, 4, 9);
    }

    @Test
    void readsInRowMajorOrderWhateverTheStrides() {
        assertThat(matrix.transpose(0, 1).toFloatArray()).containsExactly(0, 3, 1, 4, 2, 5);
        assertThat(matrix.select(1, 2).broadcastTo(2, 2).toFloatArray()).containsExactly(2, 5, 2, 5);
        Tensor falling = Tensor.wrap(DataType.FLOAT32, matrix.memory(), 20, new long[] {3}, new long[] {-2});
        assertThat(falling.toFloatArray()).containsExactly(5, 3, 1);
    }

    @Test
    void copiesBetweenOverlappingViews() {
        Tensor flat = matrix.reshape(6);
        flat.slice(0, 1, 6).copyFrom(flat.slice(0, 0, 5));
        assertThat(values).containsExactly(0, 0, 1, 2, 3, 4);
    }

    @Test
    void roundsToTheNearestEvenBfloat16() {
        float[] given = {1 + 0x1p-8f, 1 + 0x3p-8f, Float.MAX_VALUE, Float.NaN, Float.NEGATIVE_INFINITY};
        assertThat(Tensor.of(given).copyAs(DataType.BFLOAT16).toFloatArray())
                .containsExactly(1, 1 + 0x1p-6f, Float.POSITIVE_INFINITY, Float.NaN, Float.NEGATIVE_INFINITY);
    }

    @Test
    void countsPastTwoToThe31() {
        Tensor mask = Tensor.placeholder(DataType.BOOL, 64, 16, 2048, 2048);
        assertThat(mask.elements()).isEqualTo(1L << 32);
        assertThat(mask.select(0, 63).origin()).isEqualTo(63L << 26);
    }

    @Test
    void rejectsViewsThatLeaveTheirMemory() {
        MemorySegment memory = matrix.memory();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Tensor.of(values, 2, 2))
                .withMessage("shape [2, 2] has 4 elements, but the array has 6");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Tensor.wrap(DataType.FLOAT32, memory, 7))
                .withMessageContaining("its segment has 24 bytes");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Tensor.wrap(DataType.FLOAT32, memory, 0, new long[] {2}, new long[] {-1}))
                .withMessageContaining("from byte -4");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Tensor.placeholder(DataType.FLOAT32, 1L << 32, 1L << 32))
                .withMessageContaining("more than 2^58 elements");
        assertThatThrownBy(() -> matrix.get(0, 3)).isInstanceOf(IndexOutOfBoundsException.class);
    }
}
