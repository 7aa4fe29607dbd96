package dev.attention4j.internal.memory;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** Memory of a {@link Place}. Every tensor over it refers to it, and it is freed when closed or dropped. */
public final class Allocation implements AutoCloseable {
    private final Place place;
    private final long address;
    private final long bytes;
    private final Optional<MemorySegment> onHost;
    private final Allocation lender;
    private final Runnable free;
    private int holds;
    private volatile boolean closed;

    /**
     * Takes charge of memory.
     *
     * @param address where a card finds it, or 0 if none does
     * @param onHost where the host finds it, if it does
     */
    public Allocation(
            Place place, long address, long bytes, Optional<MemorySegment> onHost, Reclaimer reclaimer, Runnable free) {
        this.place = place;
        this.address = address;
        this.bytes = bytes;
        this.onHost = onHost;
        this.lender = this;
        this.free = reclaimer.whenDropped(this, bytes, free)::clean;
    }

    private Allocation(Allocation lender) {
        this.place = lender.place;
        this.address = lender.address;
        this.bytes = lender.bytes;
        this.onHost = lender.onHost;
        this.lender = lender;
        this.free = () -> {};
    }

    public Place place() {
        return place;
    }

    public long address() {
        return address;
    }

    public long bytes() {
        return bytes;
    }

    public Optional<MemorySegment> onHost() {
        return onHost;
    }

    /** Returns the same memory for a borrower, whose closing it frees nothing. */
    public Allocation lend() {
        return new Allocation(this);
    }

    /** Returns the allocation whose closing frees the memory. */
    public Allocation owner() {
        return lender;
    }

    public boolean isOpen() {
        return !closed && !lender.closed;
    }

    /** Returns a row-major tensor at its start. */
    public Tensor tensor(DataType type, long... shape) {
        return Tensors.over(this, type, Geometry.rowMajor(shape));
    }

    /** Keeps {@link #close} waiting until {@link #release}, so that work on the memory can be enqueued. */
    public synchronized void hold() {
        requireState(isOpen(), "a tensor's memory was freed: its arena, or what else owned it, is closed");
        holds++;
    }

    public synchronized void release() {
        holds--;
        notifyAll();
    }

    @Override
    public void close() {
        boolean interrupted = false;
        synchronized (this) {
            closed = true;
            while (holds > 0) {
                try {
                    wait();
                } catch (InterruptedException _) {
                    interrupted = true;
                }
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        free.run();
    }
}
