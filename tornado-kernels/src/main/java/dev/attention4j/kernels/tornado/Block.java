package dev.attention4j.kernels.tornado;

/** The 8 x 8 accumulators of one thread: eight columns, whose lanes are the rows. */
final class Block {
    final Vec8 c0 = new Vec8();
    final Vec8 c1 = new Vec8();
    final Vec8 c2 = new Vec8();
    final Vec8 c3 = new Vec8();
    final Vec8 c4 = new Vec8();
    final Vec8 c5 = new Vec8();
    final Vec8 c6 = new Vec8();
    final Vec8 c7 = new Vec8();

    /** Adds an outer product: 64 multiply-adds for 16 operands. */
    void addOuter(Vec8 byRow, Vec8 byColumn) {
        c0.addScaled(byRow, byColumn.x0);
        c1.addScaled(byRow, byColumn.x1);
        c2.addScaled(byRow, byColumn.x2);
        c3.addScaled(byRow, byColumn.x3);
        c4.addScaled(byRow, byColumn.x4);
        c5.addScaled(byRow, byColumn.x5);
        c6.addScaled(byRow, byColumn.x6);
        c7.addScaled(byRow, byColumn.x7);
    }

    void scaleRows(Vec8 factors) {
        c0.multiply(factors);
        c1.multiply(factors);
        c2.multiply(factors);
        c3.multiply(factors);
        c4.multiply(factors);
        c5.multiply(factors);
        c6.multiply(factors);
        c7.multiply(factors);
    }
}
