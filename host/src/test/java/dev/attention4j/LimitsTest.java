package dev.attention4j;

import static dev.attention4j.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;

/** Sizes past a limit are refused before anything large is allocated, with the bytes that they need. */
class LimitsTest {
    private static final Options CPU = Options.causal().withEngine(Engine.CPU);

    @Test
    void aCacheLargerThanTheMachineNamesItsBytes() {
        KvCacheBuilder builder =
                KvCache.builder(FLOAT32, 8, 8, 128).paged(1 << 20, 4096, 4096).options(CPU);

        assertThatExceptionOfType(AttentionException.class)
                .isThrownBy(builder::build)
                .withMessageContaining((1L << 44) + " bytes")
                .withMessageNotContaining("MaxDirectMemorySize");
    }

    @Test
    void aCacheOfTheMostPagesNamesWhatDoesNotFit() {
        KvCacheBuilder wide = KvCache.builder(FLOAT32, 1, 1, 1)
                .paged(Integer.MAX_VALUE, 1, Long.MAX_VALUE)
                .options(CPU);
        KvCacheBuilder deep = KvCache.builder(FLOAT32, 1, 1, 4096)
                .paged(Integer.MAX_VALUE, 1, 16)
                .options(CPU);

        assertThatIllegalArgumentException().isThrownBy(wide::build).withMessageContainingAll("page table", "bytes");
        assertThatExceptionOfType(AttentionException.class)
                .isThrownBy(deep::build)
                .withMessageContaining("bytes");
        assertThatIllegalArgumentException().isThrownBy(deep.layers(2)::build).withMessageContaining("2^31 pages");
    }

    @Test
    void aPlanForABillionSequencesNamesTheLimit() {
        Tensor rows = Tensor.placeholder(FLOAT32, 1_000_000_000, 1, 1, 8);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> Attention.plan(Inputs.of(rows, rows, rows), CPU))
                .withMessageContainingAll("2^27 sequences", "16000000000 bytes");
    }
}
