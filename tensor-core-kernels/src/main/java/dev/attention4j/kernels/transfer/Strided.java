package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/** The tensor with this number among a kernel's {@link Parameters}. It has four axes, and fewer than 2³¹ elements. */
record Strided(Ptx ptx, int number) {
    static final int AXES = 4;
    private static final int AXIS_BYTES = 24;
    static final int BYTES = Long.BYTES + AXES * AXIS_BYTES;

    /** Whether it was given: an absent one has address 0. */
    Pred exists() {
        return ptx.longParameter(number * BYTES).ne(0);
    }

    I32 size(int axis) {
        return ptx.intParameter(offset(axis) + 8);
    }

    I32 elements() {
        return size(0).times(size(1)).times(size(2)).times(size(3));
    }

    /** The element at these indices of the leading axes; none is negative. */
    Global at(I32... indices) {
        Global address = ptx.longParameter(number * BYTES).asPointer();
        for (int axis = 0; axis < indices.length; axis++) {
            address = address.plus(indices[axis], ptx.longParameter(offset(axis)));
        }
        return address;
    }

    /** The indices of an element along the first so many axes, given its place in their row-major order. */
    I32[] indices(I32 place, int axes) {
        I32[] indices = new I32[axes];
        indices[0] = place;
        for (int axis = axes - 1; axis > 0; axis--) {
            I32 quotient = indices[0]
                    .timesWide(ptx.intParameter(offset(axis) + 12))
                    .shr(ptx.intParameter(offset(axis) + 16))
                    .low();
            indices[axis] = indices[0].minus(quotient.times(size(axis)));
            indices[0] = quotient;
        }
        return indices;
    }

    /** This thread's number in the grid. */
    static I32 thread(Ptx ptx) {
        return ptx.block().times(ptx.threads()).plus(ptx.thread());
    }

    private int offset(int axis) {
        return number * BYTES + Long.BYTES + axis * AXIS_BYTES;
    }
}
