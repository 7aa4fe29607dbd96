package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;

/**
 * Kernels with a thread for each element of a caller's strided 4-D tensor, of which there are {@link LaunchBlock#ITEMS}.
 * Their parameter block starts like a {@link LaunchBlock}.
 */
public final class Elementwise {
    public static final int THREADS = 128;

    /** Where the tensor starts in its array, and then its four sizes and four strides. */
    public static final int ORIGIN = 3;

    public static final int SIZES = 4;
    public static final int STRIDES = 8;
    public static final int ADDEND = 12;
    public static final int PARAMETERS = 13;

    /** A caller's array, in a field for the reason that {@link GlobalResult} gives. */
    private static final class Written {
        final FloatArray floats;
        final ShortArray shorts;

        Written(FloatArray floats, ShortArray shorts) {
            this.floats = floats;
            this.shorts = shorts;
        }
    }

    private Elementwise() {}

    /** Converts 16-bit elements to row-major floats. */
    public static void widen(
            KernelContext context,
            Spec spec,
            IntArray parameters,
            FloatArray numbers,
            ShortArray shorts,
            FloatArray floats) {
        int n = context.globalIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        if (n < launch.get(LaunchBlock.ITEMS)) {
            floats.set(n, Widening.widen(numbers, Numbers.mantissaBits(spec.keyType), shorts.get(place(launch, n))));
        }
        launch.sign(0, n);
    }

    /** Rounds row-major floats to 16 bits. */
    public static void narrow(
            KernelContext context,
            Spec spec,
            IntArray parameters,
            FloatArray numbers,
            ShortArray shorts,
            FloatArray floats) {
        int n = context.globalIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        if (n < launch.get(LaunchBlock.ITEMS)) {
            new Written(null, shorts)
                    .shorts.set(place(launch, n), (short) Numbers.narrow(numbers, spec.keyType, floats.get(n)));
        }
        launch.sign(0, n);
    }

    public static void setToZero(KernelContext context, IntArray parameters, FloatArray floats) {
        int n = context.globalIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        if (n < launch.get(LaunchBlock.ITEMS)) {
            new Written(floats, null).floats.set(place(launch, n), 0);
        }
        launch.sign(0, n);
    }

    /** Turns the positions of the sequences' first queries into the numbers of their keys. */
    public static void addQueries(KernelContext context, IntArray parameters, IntArray positions, IntArray lengths) {
        int n = context.globalIdx;
        LaunchBlock launch = new LaunchBlock(parameters);
        if (n < launch.get(LaunchBlock.ITEMS)) {
            lengths.set(n, Math.min(positions.get(place(launch, n)), 1 << 30) + launch.get(ADDEND));
        }
        launch.sign(0, n);
    }

    private static int place(LaunchBlock launch, int number) {
        int place = launch.get(ORIGIN);
        int rest = number;
        for (int n = 1; n <= 4; n++) {
            int size = launch.get(SIZES + 4 - n);
            place += rest % size * launch.get(STRIDES + 4 - n);
            rest /= size;
        }
        return place;
    }
}
