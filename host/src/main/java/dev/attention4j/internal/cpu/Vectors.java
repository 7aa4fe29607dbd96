package dev.attention4j.internal.cpu;

import java.util.stream.IntStream;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/** This machine's vectors, as the constants that C2 needs in order to keep them in registers. */
final class Vectors {
    static final VectorSpecies<Float> FLOATS = choose();
    static final VectorSpecies<Integer> INTS = FLOATS.withLanes(int.class);
    static final int LANES = FLOATS.length();
    static final VectorSpecies<Short> SHORTS =
            VectorSpecies.of(short.class, VectorShape.forBitSize(LANES * Short.SIZE));

    /** At least a byte for each lane: no shape has fewer than 64 bits. */
    static final VectorSpecies<Byte> BYTES =
            VectorSpecies.of(byte.class, VectorShape.forBitSize(Math.max(LANES * Byte.SIZE, Long.SIZE)));

    static final int LINE = 2 * LANES;

    static final int[] LANE_NUMBERS = IntStream.range(0, LANES).toArray();

    private static final boolean X86 = System.getProperty("os.arch").matches("amd64|x86.*|i.86");

    /** Whether there are 32 vector registers, as with AVX-512 and on Arm, and not the 16 of AVX2. */
    static final boolean MANY_REGISTERS = LANES == 16 || !X86;

    /** Whether the processor has the instructions that the kernels need: on x86, those of AVX2. */
    static final boolean SUFFICE = !X86 || VectorSpecies.ofPreferred(int.class).length() >= 8;

    private Vectors() {}

    private static VectorSpecies<Float> choose() {
        int lanes = switch (KernelChoice.FORCED_LANES) {
            case 4, 8, 16 -> KernelChoice.FORCED_LANES;
            default -> Math.clamp(FloatVector.SPECIES_PREFERRED.length(), 4, 16);
        };
        return VectorSpecies.of(float.class, VectorShape.forBitSize(lanes * Float.SIZE));
    }
}
