package dev.attention4j.mpi;

import java.lang.foreign.MemorySegment;

/** Starts and ends MPI, for a program that has no other binding to it. */
public final class OpenMpi implements AutoCloseable {
    private static final int THREAD_SERIALIZED = 2;

    private OpenMpi() {}

    /** Calls {@code MPI_Init_thread}, which a process may do once. Any thread may then use MPI, one at a time. */
    public static synchronized OpenMpi init() {
        if (LibMpi.askInt("MPI_Initialized") != 0) {
            throw new IllegalStateException("MPI has already been started in this process");
        }
        LibMpi.askInt("MPI_Init_thread", MemorySegment.NULL, MemorySegment.NULL, THREAD_SERIALIZED);
        return new OpenMpi();
    }

    /** Returns {@code MPI_COMM_WORLD}. */
    public long world() {
        return LibMpi.symbol("ompi_mpi_comm_world").address();
    }

    /** Calls {@code MPI_Finalize}, which waits for all ranks. A second call does nothing. */
    @Override
    public void close() {
        if (isRunning()) {
            LibMpi.call("MPI_Finalize");
        }
    }

    static boolean isRunning() {
        return LibMpi.askInt("MPI_Initialized") != 0 && LibMpi.askInt("MPI_Finalized") == 0;
    }
}
