package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.RecordComponent;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What programs rely on, and the comparison of signatures in .ci/released-api does not see. */
class ReleasedApiTest {
    @ParameterizedTest
    @CsvSource({
        "dev.attention4j.Coverage, HIDDEN PARTIAL FULL",
        "dev.attention4j.DataType, FLOAT32 FLOAT16 BFLOAT16 BOOL INT32 INT64",
        "dev.attention4j.Engine, AUTO TENSOR_CORE TORNADO CPU REFERENCE",
        "dev.attention4j.Gradient, Q K V BIAS SINKS",
        "dev.attention4j.Layout, BHSD BSHD",
        "dev.attention4j.Tensor$Location, HOST DEVICE NONE"
    })
    void enumsGrowOnlyAtTheirEnds(Class<? extends Enum<?>> type, String released) {
        assertThat(type.getEnumConstants()).extracting(Enum::name).startsWith(released.split(" "));
    }

    /** A record pattern names every component, so even one more breaks it. */
    @ParameterizedTest
    @CsvSource({
        "dev.attention4j.Counters, compilations allocations bytesUploaded bytesDownloaded",
        "dev.attention4j.KvCache$Span, sequence tokens",
        "dev.attention4j.Result, out lse",
        "dev.attention4j.Tiling, blockM blockN threads stages splits"
    })
    void recordsKeepTheirComponents(Class<?> type, String released) {
        assertThat(type.getRecordComponents())
                .extracting(RecordComponent::getName)
                .containsExactly(released.split(" "));
    }
}
