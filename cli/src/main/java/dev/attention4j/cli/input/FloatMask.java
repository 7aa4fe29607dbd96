package dev.attention4j.cli.input;

import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.files.StoredTensor;
import java.util.function.DoubleConsumer;

/** Tells what was meant by a mask of floats: PyTorch adds one to the scores, while other code multiplies by it. */
final class FloatMask implements DoubleConsumer {
    private static final double LOWEST_F16 = -65504;
    private static final double LOWEST_BF16 = Float.intBitsToFloat(0xFF7F0000);

    private boolean hasOne;
    private boolean hasLowest;

    private FloatMask() {}

    /** Accepts a mask that can only be meant as a bias: one of nothing but 0 and −∞, or a float type's lowest value. */
    static void requireAdditive(StoredTensor mask) {
        var seen = new FloatMask();
        mask.forEach(seen);
        if (seen.hasOne && seen.hasLowest) {
            throw neither(1);
        }
        if (seen.hasOne) {
            throw new BadFileException("a float mask of 0 and 1 is ambiguous: save it as bool if 1 means attend, "
                    + "or name it bias if it is to be added to the scores");
        }
    }

    @Override
    public void accept(double value) {
        if (value == 1) {
            hasOne = true;
        } else if (isLowest(value)) {
            hasLowest = true;
        } else if (value != 0) {
            throw neither(value);
        }
    }

    private static boolean isLowest(double value) {
        return value == Double.NEGATIVE_INFINITY
                || value == -Double.MAX_VALUE
                || value == -Float.MAX_VALUE
                || value == LOWEST_BF16
                || value == LOWEST_F16;
    }

    private static BadFileException neither(double value) {
        return new BadFileException("a float mask may hold only 0 and -inf or the lowest value, but this one holds "
                + value + "; name it bias to add it to the scores, or save it as bool");
    }
}
