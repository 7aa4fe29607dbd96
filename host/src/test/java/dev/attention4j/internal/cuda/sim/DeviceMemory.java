package dev.attention4j.internal.cuda.sim;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;

/** A card's memory: poisoned allocations, more than 2³² bytes apart, so that a stray address finds none. */
final class DeviceMemory {
    private static final long SPACING = 1L << 33;

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Allocation(long start, byte[] bytes) {
        int index(long address) {
            return (int) (address - start);
        }

        private boolean holds(long address, long size) {
            return address >= start && address + size <= start + bytes.length;
        }
    }

    private final NavigableMap<Long, Allocation> allocations = new TreeMap<>();
    private static final AtomicLong NEXT = new AtomicLong(SPACING);

    private Allocation recent = new Allocation(0, new byte[0]);

    long allocate(int size) {
        byte[] bytes = new byte[size];
        Arrays.fill(bytes, Bytes.POISON);
        // An allocation that straddles a multiple of 2^32 shows a lost carry.
        long start = NEXT.addAndGet(SPACING) - 256;
        allocations.put(start, new Allocation(start, bytes));
        return start;
    }

    void free(long address) {
        if (allocations.remove(address) == null) {
            throw new AssertionError("freed memory that is not allocated");
        }
        recent = new Allocation(0, new byte[0]);
    }

    boolean holds(long address) {
        Map.Entry<Long, Allocation> below = allocations.floorEntry(address);
        return below != null && below.getValue().holds(address, 1);
    }

    long used() {
        return allocations.values().stream()
                .mapToLong(allocation -> allocation.bytes.length)
                .sum();
    }

    /** Checks a kernel's access, and returns the allocation that it falls in. */
    Allocation access(long address, int size) {
        if (address % size != 0) {
            throw new IllegalStateException(size + " bytes at 0x" + Long.toHexString(address) + " are misaligned");
        }
        return find(address, size);
    }

    MemorySegment segment(long address, long size) {
        Allocation allocation = find(address, size);
        return MemorySegment.ofArray(allocation.bytes).asSlice(allocation.index(address), size);
    }

    Allocation find(long address, long size) {
        if (!recent.holds(address, size)) {
            Map.Entry<Long, Allocation> below = allocations.floorEntry(address);
            if (below == null || !below.getValue().holds(address, size)) {
                throw new IllegalStateException(
                        size + " bytes at 0x" + Long.toHexString(address) + " are out of bounds");
            }
            recent = below.getValue();
        }
        return recent;
    }
}
