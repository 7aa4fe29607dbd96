package dev.attention4j.kernels.tornado;

import java.util.Set;

/**
 * The facts of a problem that are compiled into its kernels. TornadoVM makes each field a constant. They are as few as
 * speed allows, so that problems share their generated code, and drivers compile it once.
 */
public final class Spec {
    /** The types of k and v. All else that attention reads or writes is float32. */
    public static final int FLOAT32 = 0;

    public static final int FLOAT16 = 1;
    public static final int BFLOAT16 = 2;
    /** Any type of 8 bits: the {@link Numbers} have the value of each pattern. */
    public static final int BYTES = 3;

    /** The optional inputs and steps. */
    public enum Extra {
        MASK,
        /** The mask's summary was made on the host, and has a table for each region. */
        MASK_REGIONS,
        /** Scores pass through a generated {@link ScoreSteps}. */
        PROGRAM,
        DROPOUT,
        BIAS,
        SINKS,
        /** Each row of k and of v has a scale. */
        SCALES,
        /** Pages behind the window may be gone, and must not be read. */
        EVICTION,
        /** A row's bits must not depend on the other rows, nor on the number of splits. */
        BATCH_INVARIANT,
        DLSE,
        TOTAL,
        /** Forward keeps statistics for backward. */
        STATISTICS,
        /** The back end can shift a long right. */
        LONG_SHIFTS,
        /** Backward finds the gradient of k, and not that of q. */
        OF_KEYS,
        /** It finds that of v. */
        OF_VALUES
    }

    public final int headSize;
    public final int valueSize;
    public final int keyType;
    public final int pageSize;
    public final boolean hasProgram;
    public final boolean hasDropout;
    public final boolean hasMask;
    public final boolean hasRegions;
    public final boolean hasBias;

    public final boolean hasSinks;
    public final boolean hasScales;
    public final boolean hasEviction;
    public final boolean isBatchInvariant;
    public final boolean hasDlse;
    public final boolean hasTotal;
    public final boolean keepsStatistics;
    public final boolean shiftsLongs;
    public final boolean byKeys;
    public final boolean ofValues;

    /** @param pageSize the keys in a page, or 0 without pages */
    public Spec(int headSize, int valueSize, int keyType, int pageSize, Set<Extra> extras) {
        this.headSize = headSize;
        this.valueSize = valueSize;
        this.keyType = keyType;
        this.pageSize = pageSize;
        hasProgram = extras.contains(Extra.PROGRAM);
        hasDropout = extras.contains(Extra.DROPOUT);
        hasMask = extras.contains(Extra.MASK);
        hasRegions = extras.contains(Extra.MASK_REGIONS);
        hasBias = extras.contains(Extra.BIAS);

        hasSinks = extras.contains(Extra.SINKS);
        hasScales = extras.contains(Extra.SCALES);
        hasEviction = extras.contains(Extra.EVICTION);
        isBatchInvariant = extras.contains(Extra.BATCH_INVARIANT);
        hasDlse = extras.contains(Extra.DLSE);
        hasTotal = extras.contains(Extra.TOTAL);
        keepsStatistics = extras.contains(Extra.STATISTICS);
        shiftsLongs = extras.contains(Extra.LONG_SHIFTS);
        ofValues = extras.contains(Extra.OF_VALUES);
        byKeys = ofValues || extras.contains(Extra.OF_KEYS);
    }
}
