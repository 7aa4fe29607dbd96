package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.F32;

/** What a softmax has added up for each row that a thread holds. */
public interface RowTotals {
    /** The score that has weight 1 in a row, or minus infinity if the row has seen nothing. */
    F32 reference(int r);

    /** The sum of a row's weights over all its lanes. */
    F32 sum(int r);

    /** The factor of a row's output, corrected for the rounding of its weights where that is wanted. */
    F32 corrected(int r, F32 factor);
}
