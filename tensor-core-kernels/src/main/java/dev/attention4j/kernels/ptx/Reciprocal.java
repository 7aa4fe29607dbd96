package dev.attention4j.kernels.ptx;

/**
 * Granlund and Montgomery's division: for any dividend below 2³¹, the quotient is its product with the unsigned
 * multiplier, shifted right.
 */
public record Reciprocal(int multiplier, int shift) {
    public static Reciprocal of(int divisor) {
        int shift = 31 + Integer.SIZE - Integer.numberOfLeadingZeros(divisor - 1);
        return new Reciprocal((int) Math.ceilDiv(1L << shift, divisor), shift);
    }
}
