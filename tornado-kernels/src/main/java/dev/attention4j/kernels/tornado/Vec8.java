package dev.attention4j.kernels.tornado;

/** Eight floats in registers. A private array would be placed in memory. */
final class Vec8 {
    static final int LANES = 8;
    static final int HALF = 4;

    float x0;
    float x1;
    float x2;
    float x3;
    float x4;
    float x5;
    float x6;
    float x7;

    /** Reads four neighbours, and four more that start {@code gap} later: two vector loads. */
    void load(float[] memory, int at, int gap) {
        x0 = memory[at];
        x1 = memory[at + 1];
        x2 = memory[at + 2];
        x3 = memory[at + 3];
        x4 = memory[at + gap];
        x5 = memory[at + gap + 1];
        x6 = memory[at + gap + 2];
        x7 = memory[at + gap + 3];
    }

    /** Writes as {@link #load} reads. With a gap of 0 only the first four count, and the rest are never computed. */
    void store(float[] memory, int at, int gap) {
        memory[at] = x0;
        memory[at + 1] = x1;
        memory[at + 2] = x2;
        memory[at + 3] = x3;
        if (gap > 0) {
            memory[at + gap] = x4;
            memory[at + gap + 1] = x5;
            memory[at + gap + 2] = x6;
            memory[at + gap + 3] = x7;
        }
    }

    void scatter(float[] memory, int at, int step) {
        memory[at] = x0;
        memory[at + step] = x1;
        memory[at + 2 * step] = x2;
        memory[at + 3 * step] = x3;
        memory[at + 4 * step] = x4;
        memory[at + 5 * step] = x5;
        memory[at + 6 * step] = x6;
        memory[at + 7 * step] = x7;
    }

    /** Adds 0 on the way: TornadoVM copies a loop's variables one by one, and so loses one of two that only trade places. */
    void swap(Vec8 other) {
        Vec8 mine = new Vec8();
        mine.add(this);
        copy(new Vec8());
        add(other);
        other.copy(mine);
    }

    private void add(Vec8 other) {
        x0 += other.x0;
        x1 += other.x1;
        x2 += other.x2;
        x3 += other.x3;
        x4 += other.x4;
        x5 += other.x5;
        x6 += other.x6;
        x7 += other.x7;
    }

    void copy(Vec8 other) {
        x0 = other.x0;
        x1 = other.x1;
        x2 = other.x2;
        x3 = other.x3;
        x4 = other.x4;
        x5 = other.x5;
        x6 = other.x6;
        x7 = other.x7;
    }

    void addScaled(Vec8 other, float factor) {
        x0 += other.x0 * factor;
        x1 += other.x1 * factor;
        x2 += other.x2 * factor;
        x3 += other.x3 * factor;
        x4 += other.x4 * factor;
        x5 += other.x5 * factor;
        x6 += other.x6 * factor;
        x7 += other.x7 * factor;
    }

    void multiply(Vec8 other) {
        x0 *= other.x0;
        x1 *= other.x1;
        x2 *= other.x2;
        x3 *= other.x3;
        x4 *= other.x4;
        x5 *= other.x5;
        x6 *= other.x6;
        x7 *= other.x7;
    }
}
