package dev.attention4j.kernels.tornado;

/** Eight ints in registers. */
final class Int8 {
    int x0;
    int x1;
    int x2;
    int x3;
    int x4;
    int x5;
    int x6;
    int x7;

    /** Sets a lane. Where the index is a constant, nothing is left of the choice. */
    void set(int index, int value) {
        x0 = index == 0 ? value : x0;
        x1 = index == 1 ? value : x1;
        x2 = index == 2 ? value : x2;
        x3 = index == 3 ? value : x3;
        x4 = index == 4 ? value : x4;
        x5 = index == 5 ? value : x5;
        x6 = index == 6 ? value : x6;
        x7 = index == 7 ? value : x7;
    }
}
