package dev.attention4j.cli.report;

import java.util.Locale;
import java.util.function.Function;

/** A column of results. Its name in lower case is its key in JSON and CSV; a table has a shorter heading for it. */
public enum Field {
    WORKLOAD,
    PRESET,
    FILES,
    PASS,
    DTYPE,
    KV_DTYPE,
    KV_SCALES,
    BATCH,
    HEADS,
    KV_HEADS,
    LENGTH,
    KV_LENGTH,
    HEAD_SIZE,
    VALUE_SIZE,
    STEP,
    CAUSAL,
    WINDOW_LEFT,
    WINDOW_RIGHT,
    QUERY_OFFSET,
    SCALE,
    SOFTCAP,
    SCORE,
    VISIBLE,
    DROPOUT,
    LAYOUT,
    PAGE_SIZE,
    MASK,
    REPEATABLE,
    BATCH_INVARIANT,
    FLOPS,
    BYTES,

    CASE,
    ENGINE,
    DEVICE,
    DEVICE_NAME,
    KERNEL,
    BLOCK_M("M"),
    BLOCK_N("N"),
    THREADS,
    STAGES,
    SPLITS,
    BACKWARD_TILING("backward"),
    THREAD_BLOCK("block"),
    CHUNKS("chunks", numeric(chunks -> chunks > 1 ? String.valueOf(chunks.longValue()) : "")),
    DEFAULT("default", value -> Boolean.TRUE.equals(value) ? "*" : ""),

    STATUS,
    MEDIAN_MS("time", numeric(Units::time)),
    MIN_MS("least", numeric(Units::time)),
    MAX_MS("most", numeric(Units::time)),
    SPREAD("spread", numeric(Units::percent)),
    /** How far the median may be off, as a share of it. */
    NOISE("noise", numeric(Units::percent)),
    /** In a sweep, how much longer the default takes than its challenger in the final, with an interval. */
    GAIN("gain", numeric(Units::change)),
    GAIN_LOW,
    GAIN_HIGH,
    /** In a comparison, the earlier time, the share by which it has grown, and what that means. */
    BEFORE_MS("before", numeric(Units::time)),
    CHANGE("change", numeric(Units::change)),
    VERDICT,
    CALLS,
    TFLOPS("speed", numeric(tera -> Units.rate(tera, "FLOP/s"))),
    TBPS("traffic", numeric(tera -> Units.rate(tera, "B/s"))),
    SUMMARY_MS("summary", numeric(Units::time)),
    KERNEL_MS("kernels", value -> value instanceof KernelTimes times ? times.shares() : String.valueOf(value)),
    COMPILE_MS("compile", numeric(Units::time)),
    TRANSFER_MS("transfer", numeric(Units::time)),
    PREDICTED_MS("predicted", numeric(Units::time)),
    MEMORY_BYTES("memory", numeric(Units::bytes)),
    LOCAL_BYTES("local", numeric(Units::bytes)),
    REGISTERS("regs"),
    OCCUPANCY("occupancy", numeric(Units::percent)),
    TILES_VISITED("tiles"),
    TILES_SKIPPED,
    /** The largest error as a share of the error allowed. */
    ERROR("error/allowed", numeric(Units::percent)),
    REASON,

    DEVICE_DETAILS,
    PROCESSOR,
    CORES,
    OS,
    JAVA,
    VERSION,
    DATE;

    private final String heading;

    @SuppressWarnings("ImmutableEnumChecker") // Each is a pure function.
    private final Function<Object, String> display;

    Field() {
        this(null);
    }

    Field(String heading) {
        this(heading, String::valueOf);
    }

    Field(String heading, Function<Object, String> display) {
        this.heading = heading;
        this.display = display;
    }

    public String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    String heading() {
        return heading == null ? key().replace('_', ' ') : heading;
    }

    String display(Object value) {
        return display.apply(value);
    }

    private static Function<Object, String> numeric(Function<Double, String> unit) {
        return value -> value instanceof Number number ? unit.apply(number.doubleValue()) : String.valueOf(value);
    }
}
