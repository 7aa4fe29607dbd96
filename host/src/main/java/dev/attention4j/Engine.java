package dev.attention4j;

import java.util.Locale;

/** What computes attention. An engine asked for by name never falls back: it runs, or says why not. */
public enum Engine {
    /** The first of {@link #TENSOR_CORE}, {@link #TORNADO} on a GPU, and {@link #CPU} that can run the problem. */
    AUTO,
    /** NVIDIA sm_80 and newer, f16 and bf16, head sizes to 256. Needs only the driver. */
    TENSOR_CORE,
    /** Java kernels that TornadoVM compiles. Needs its SDK. */
    TORNADO,
    /** Any JVM; fast with {@code --add-modules jdk.incubator.vector}. */
    CPU,
    /** Naive float64, for checks. */
    REFERENCE;

    /** Returns the name that messages and the command line use, such as {@code tensor-core}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
