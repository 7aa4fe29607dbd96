package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Which of one head's weights are kept: the hash that all engines share. */
final class DropoutPattern {
    private static final long GAMMA = 0x9E3779B97F4A7C15L;
    private static final long LOW_HALF = 0xFFFFFFFFL;

    final float boost;

    private final boolean isOn;
    private final int dropBelow;
    private final boolean shiftsLongs;
    /** Unknown to the compiler, which would turn a division by a constant back into a shift. */
    private final long one;

    private final long firstRow;

    DropoutPattern(Spec spec, LaunchBlock launch, FloatArray numbers, int batch, int head) {
        isOn = spec.hasDropout;
        dropBelow = launch.get(LaunchBlock.DROP_BELOW);
        boost = boost(spec, numbers);
        shiftsLongs = spec.shiftsLongs;
        one = Math.min(batch, 0) + 1L;
        long seed = launch.getLong(LaunchBlock.DROPOUT);
        long batchKey = mix(seed + (launch.getLong(LaunchBlock.DROPOUT + 2) + batch) * GAMMA);
        long headKey = mix(batchKey + (launch.getLong(LaunchBlock.DROPOUT + 4) + head) * GAMMA);
        firstRow = headKey + launch.getLong(LaunchBlock.DROPOUT + 6) * GAMMA;
    }

    /** Returns the factor of a kept weight. */
    static float boost(Spec spec, FloatArray numbers) {
        return spec.hasDropout ? numbers.get(Numbers.BOOST) : 1;
    }

    boolean isOn() {
        return isOn;
    }

    /** Returns 1 for a kept weight and 0 for a dropped one. */
    int keep(int query, int key) {
        int kept = 1;
        if (isOn()) {
            long row = mix(firstRow + query * GAMMA);
            // The 32-bit steps run in longs, since int overflow is undefined in the C that TornadoVM writes.
            long x = ((long) key * 0x9E3779B9 + (row & LOW_HALF)) & LOW_HALF;
            x = ((x ^ upperBits(x, 16)) * 0x7FEB352D) & LOW_HALF;
            x = ((x ^ upperBits(x, 15) ^ shift(row, 32)) * 0x846CA68B) & LOW_HALF;
            // A comparison would become an unsigned one, which the SPIR-V back end lacks.
            kept = upperBits(dropBelow - 1 - upperBits(x, 8), 31);
        }
        return kept;
    }

    private long mix(long value) {
        long z = (value ^ shift(value, 30)) * 0xBF58476D1CE4E5B9L;
        z = (z ^ shift(z, 27)) * 0x94D049BB133111EBL;
        return z ^ shift(z, 31);
    }

    /** An unsigned shift. Each of Java's two right shifts is wrong for negative values on some back end. */
    private long shift(long value, int bits) {
        long signed = shiftsLongs ? value >> bits : (value & (-1L << bits)) / (one << bits);
        return signed & ((1L << (Long.SIZE - bits)) - 1);
    }

    /** The same for the low half of a value. */
    private static int upperBits(long value, int bits) {
        return ((int) value >> bits) & ((1 << (Integer.SIZE - bits)) - 1);
    }
}
