package dev.attention4j.mpi;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** The ranks of a communicator, in a circle. Only the caller's thread calls MPI. */
final class RankRing implements AutoCloseable {
    /** What a rank sends to the next one, and where it takes what the one before sends. */
    record Passage(MemorySegment outgoing, MemorySegment incoming) {}

    /** MPI counts in ints. */
    private static final long LONGEST_MESSAGE = 1 << 30;

    private static final long POLL_NANOS = 100_000;

    final int rank;
    final int size;

    /** The forwards on which the ranks have agreed. */
    long forwards;

    private final MemorySegment bytes = LibMpi.symbol("ompi_mpi_byte");
    private MemorySegment communicator;

    /** Duplicates the communicator, so that no message meets one of its owner's. */
    RankRing(long given) {
        if (!OpenMpi.isRunning()) {
            throw new IllegalStateException("MPI is not running; call OpenMpi.init first");
        }
        if (given == 0 || given == LibMpi.symbol("ompi_mpi_comm_null").address()) {
            throw new IllegalArgumentException("the communicator is null");
        }
        communicator = LibMpi.askHandle("MPI_Comm_dup", MemorySegment.ofAddress(given));
        rank = LibMpi.askInt("MPI_Comm_rank", communicator);
        size = LibMpi.askInt("MPI_Comm_size", communicator);
    }

    /** Returns the rank whose block is here after so many passages. */
    int ownerAfter(int passages) {
        return Math.floorMod(rank - passages, size);
    }

    /** Returns every rank's text. */
    List<String> gather(String text) {
        byte[] own = text.getBytes(UTF_8);
        try (Arena arena = Arena.ofConfined()) {
            int[] lengths =
                    gather(arena, arena.allocateFrom(JAVA_INT, own.length)).toArray(JAVA_INT);
            long longest = Math.max(1, IntStream.of(lengths).max().orElseThrow());
            MemorySegment all = gather(arena, arena.allocate(longest).copyFrom(MemorySegment.ofArray(own)));
            return IntStream.range(0, size)
                    .mapToObj(
                            n -> new String(all.asSlice(n * longest, lengths[n]).toArray(JAVA_BYTE), UTF_8))
                    .toList();
        }
    }

    /**
     * Makes these passages while another thread does some work, and waits for both. MPI moves data only inside its
     * calls, so this thread keeps asking. The work must throw nothing.
     */
    void passWhile(List<Passage> passages, Runnable work) {
        try (Arena arena = Arena.ofConfined()) {
            List<MemorySegment> started = new ArrayList<>();
            for (int tag = 0; tag < passages.size(); tag++) {
                start("MPI_Irecv", passages.get(tag).incoming, ownerAfter(1), tag, started);
                start("MPI_Isend", passages.get(tag).outgoing, ownerAfter(-1), tag, started);
            }
            MemorySegment requests = arena.allocate(ADDRESS, started.size());
            IntStream.range(0, started.size()).forEach(n -> requests.setAtIndex(ADDRESS, n, started.get(n)));
            MemorySegment done = arena.allocate(JAVA_INT);
            var working = CompletableFuture.runAsync(work, Thread.ofPlatform().name("attention4j-ring")::start);
            try {
                while (!working.isDone() && done.get(JAVA_INT, 0) == 0) {
                    LibMpi.call("MPI_Testall", started.size(), requests, done, NULL);
                    LockSupport.parkNanos(POLL_NANOS);
                }
                LibMpi.call("MPI_Waitall", started.size(), requests, NULL);
            } finally {
                working.join();
            }
        }
    }

    @Override
    public void close() {
        if (communicator != null && OpenMpi.isRunning()) {
            LibMpi.call("MPI_Comm_free", LibMpi.pointerTo(communicator));
        }
        communicator = null;
    }

    private MemorySegment gather(Arena arena, MemorySegment own) {
        if (communicator == null || !OpenMpi.isRunning()) {
            throw new IllegalStateException("this ring is closed, or MPI has ended");
        }
        int count = (int) own.byteSize();
        MemorySegment all = arena.allocate(own.byteSize() * size, Integer.BYTES);
        LibMpi.call("MPI_Allgather", own, count, bytes, all, count, bytes, communicator);
        return all;
    }

    private void start(String function, MemorySegment data, int peer, int tag, List<MemorySegment> requests) {
        for (long at = 0; at < data.byteSize(); at += LONGEST_MESSAGE) {
            int count = (int) Math.min(LONGEST_MESSAGE, data.byteSize() - at);
            requests.add(LibMpi.askHandle(function, data.asSlice(at), count, bytes, peer, tag, communicator));
        }
    }
}
