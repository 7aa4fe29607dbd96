package dev.attention4j.kernels.tornado;

import java.util.Set;

/** The facts of a problem that are compiled into its kernels. TornadoVM makes each field a constant. */
public final class Spec {
    /** The types of k and v. All else that kernels read or write is float32. */
    public static final int FLOAT32 = 0;

    public static final int FLOAT16 = 1;
    public static final int BFLOAT16 = 2;

    /** The query heads, how many of them share a key head, and the lengths of their rows. */
    public record Heads(int count, int group, int headSize, int valueSize) {}

    /**
     * How rows are stored.
     *
     * @param queryStep the rows from one query of a head to the next: 1, unless heads are interleaved
     * @param keyStep the same for keys
     * @param pageSize the keys in a page, or 0 without pages
     */
    public record Memory(int keyType, int queryStep, int keyStep, int pageSize) {}

    /** The optional inputs and steps, the statistics that forward keeps for backward, and a back end that shifts longs right. */
    public enum Extra {
        MASK,
        /** The mask's summary was made on the host, and has a table for each region. */
        MASK_REGIONS,
        SOFTCAP,
        DROPOUT,
        BIAS,
        ALIBI,
        SINKS,
        DLSE,
        TOTAL,
        STATISTICS,
        LONG_SHIFTS
    }

    final int heads;
    final int group;
    final int headSize;
    final int valueSize;
    final int keyType;
    final int queryStep;
    final int keyStep;
    final int pageSize;
    final boolean hasSoftcap;
    final boolean hasDropout;
    final boolean hasMask;
    final boolean hasRegions;
    final boolean hasBias;
    final boolean hasAlibi;
    final boolean hasSinks;
    final boolean hasDlse;
    final boolean hasTotal;
    final boolean keepsStatistics;
    final boolean shiftsLongs;

    public Spec(Heads shape, Memory memory, Set<Extra> extras) {
        heads = shape.count;
        group = shape.group;
        headSize = shape.headSize;
        valueSize = shape.valueSize;
        keyType = memory.keyType;
        queryStep = memory.queryStep;
        keyStep = memory.keyStep;
        pageSize = memory.pageSize;
        hasSoftcap = extras.contains(Extra.SOFTCAP);
        hasDropout = extras.contains(Extra.DROPOUT);
        hasMask = extras.contains(Extra.MASK);
        hasRegions = extras.contains(Extra.MASK_REGIONS);
        hasBias = extras.contains(Extra.BIAS);
        hasAlibi = extras.contains(Extra.ALIBI);
        hasSinks = extras.contains(Extra.SINKS);
        hasDlse = extras.contains(Extra.DLSE);
        hasTotal = extras.contains(Extra.TOTAL);
        keepsStatistics = extras.contains(Extra.STATISTICS);
        shiftsLongs = extras.contains(Extra.LONG_SHIFTS);
    }

    int keyHeads() {
        return heads / group;
    }
}
