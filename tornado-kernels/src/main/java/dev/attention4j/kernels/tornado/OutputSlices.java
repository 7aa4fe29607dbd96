package dev.attention4j.kernels.tornado;

/**
 * A thread's columns of the split kernel's output, one in each of up to four slices of the values. Registers cannot be
 * indexed, so a loop over the slices works on the current one and then rotates them.
 */
final class OutputSlices {
    static final int MOST = 4;

    final int count;
    final Vec8 current = new Vec8();
    private final Vec8 second = new Vec8();
    private final Vec8 third = new Vec8();
    private final Vec8 fourth = new Vec8();

    OutputSlices(int count) {
        this.count = count;
    }

    /** Makes the next slice the current one. */
    void rotate() {
        if (count > 1) {
            current.swap(second);
        }
        if (count > 2) {
            second.swap(third);
        }
        if (count > 3) {
            third.swap(fourth);
        }
    }

    void swap(OutputSlices other) {
        current.swap(other.current);
        second.swap(other.second);
        third.swap(other.third);
        fourth.swap(other.fourth);
    }
}
