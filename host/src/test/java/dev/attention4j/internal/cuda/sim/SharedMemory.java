package dev.attention4j.internal.cuda.sim;

import java.util.Arrays;

/** A block's shared memory. Two warps race if one writes a word that the other touches, and no barrier lies between. */
final class SharedMemory {
    /** The address of the first byte. */
    static final int START = 1024;

    final byte[] bytes;

    /** For each word, the moment of its last write, times {@link Clock#WARPS}, plus the warp. */
    private final int[] writes;

    /** For each warp and word, the moment of its last read. */
    private final int[][] reads;

    SharedMemory(int size, int warps) {
        bytes = new byte[size];
        writes = new int[size / 4];
        reads = new int[warps][size / 4];
    }

    void poison() {
        Arrays.fill(bytes, Bytes.POISON);
    }

    /** Checks an access, and returns its index in {@link #bytes}. */
    int access(Warp warp, int address, int size, boolean writing) {
        int at = address - START;
        if (at < 0 || at + size > bytes.length || at % size != 0) {
            throw new IllegalStateException(size + " bytes at " + at + " of " + bytes.length + " in shared memory");
        }
        int now = warp.clock.of(warp.number);
        for (int word = at / 4; word <= (at + size - 1) / 4; word++) {
            boolean races = writes[word] / Clock.WARPS > warp.clock.of(writes[word] % Clock.WARPS);
            for (int reader = 0; writing && reader < reads.length; reader++) {
                races |= reads[reader][word] > warp.clock.of(reader);
            }
            if (races) {
                throw new IllegalStateException("a race at " + at + " in shared memory");
            }
            if (writing) {
                writes[word] = now * Clock.WARPS + warp.number;
            } else {
                reads[warp.number][word] = now;
            }
        }
        return at;
    }

    /** Where the 128-byte swizzle puts an address. */
    static int swizzled(int address) {
        return address ^ (address >> 3 & 0x70);
    }
}
