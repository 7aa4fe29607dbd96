package dev.attention4j.internal.cpu;

/** A loop of a score program, as {@link LoopWriter} generates it. Stateless. */
interface ProgramLoop {
    /**
     * Computes the elements before {@code end}, which is a whole number of lines.
     *
     * @param registers ints lie in them as the bits of floats
     * @param widthShift the base 2 logarithm of the rows in the strip
     */
    void run(float[][] registers, int end, int widthShift);
}
