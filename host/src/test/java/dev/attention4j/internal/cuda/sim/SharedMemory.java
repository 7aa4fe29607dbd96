package dev.attention4j.internal.cuda.sim;

import java.util.Arrays;

/** A block's shared memory. Two warps race if they touch a word between two barriers and one of them writes it. */
final class SharedMemory {
    /** The address of the first byte. */
    static final int START = 1024;

    private static final int SEVERAL = 63;

    final byte[] bytes;

    /** For each word, the interval between barriers of its last write or read, times 64, plus the warp. */
    private final int[] writes;

    private final int[] reads;
    private int interval;

    SharedMemory(int size) {
        bytes = new byte[size];
        writes = new int[size / 4];
        reads = new int[size / 4];
    }

    void poison() {
        Arrays.fill(bytes, Bytes.POISON);
        order();
    }

    /** Notes that all accesses so far happen before all that follow. */
    void order() {
        interval += SEVERAL + 1;
    }

    /** Checks an access, and returns its index in {@link #bytes}. */
    int access(Warp warp, int address, int size, boolean writing) {
        int at = address - START;
        if (at < 0 || at + size > bytes.length || at % size != 0) {
            throw new IllegalStateException(size + " bytes at " + at + " of " + bytes.length + " in shared memory");
        }
        int own = interval + warp.number;
        for (int word = at / 4; word <= (at + size - 1) / 4; word++) {
            if (conflicts(writes[word], own) || (writing && conflicts(reads[word], own))) {
                throw new IllegalStateException("a race at " + at + " in shared memory");
            }
            if (writing) {
                writes[word] = own;
            } else {
                reads[word] = conflicts(reads[word], own) ? interval + SEVERAL : own;
            }
        }
        return at;
    }

    private boolean conflicts(int earlier, int own) {
        return earlier >= interval && earlier != own;
    }
}
