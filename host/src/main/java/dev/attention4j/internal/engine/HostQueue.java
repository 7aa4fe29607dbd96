package dev.attention4j.internal.engine;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.DataType;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Merger;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** A queue that holds nothing: work runs as it is given, or is recorded while a graph is captured. */
final class HostQueue implements WorkQueue {
    private final class Calls implements Recording {
        private final List<Runnable> calls = new ArrayList<>();

        @Override
        public void replay() {
            requireState(!isCapturing(), "a graph cannot be replayed in a capture");
            submit(() -> calls.forEach(Runnable::run));
        }

        @Override
        public void close() {}
    }

    private final HostPlace place;
    private final Deque<Runnable> closers = new ArrayDeque<>();
    private Optional<Calls> capture = Optional.empty();
    private boolean closed;

    HostQueue(HostPlace place) {
        this.place = place;
    }

    @Override
    public Place place() {
        return place;
    }

    @Override
    public long handle() {
        return 0;
    }

    @Override
    public long share() {
        return 0;
    }

    @Override
    public Allocation allocate(long bytes) {
        return place.allocate(bytes);
    }

    @Override
    public void clear(Allocation memory) {
        memory.onHost().orElseThrow().fill((byte) 0);
    }

    @Override
    public void copy(List<Transfer> transfers) {
        for (Transfer transfer : transfers) {
            Tensor source = transfer.source();
            if (Tensors.isOnCard(source)
                    || Tensors.isOnCard(transfer.target())
                    || Segments.overlap(source, transfer.target())) {
                transfer.target().copyFrom(source);
            } else {
                Copier.copyAll(List.of(transfer));
            }
        }
    }

    @Override
    public void scatter(Transfer keys, Transfer values, Tensor rows) {
        scatter(keys, rows);
        scatter(values, rows);
    }

    @Override
    public void using(Collection<Tensor> tensors, Runnable enqueue) {
        enqueue.run();
    }

    @Override
    public void merge(List<Result> parts, Result into) {
        Merger.merge(parts, into);
    }

    @Override
    public void flush() {}

    @Override
    public boolean owesTheHost() {
        return false;
    }

    @Override
    public synchronized void synchronize() {
        requireOpen();
        requireState(capture.isEmpty(), "a call that waits for the device cannot be made in a capture");
    }

    @Override
    public void waitFor(WorkQueue other) {
        requireState(!isCapturing(), "a capture holds the work of one stream, which cannot wait for another");
        other.synchronize();
    }

    @Override
    public synchronized void requireOpen() {
        requireState(!closed, "the stream is closed");
    }

    @Override
    public synchronized void submit(Runnable call) {
        requireOpen();
        if (capture.isPresent()) {
            capture.get().calls.add(call);
        } else {
            call.run();
        }
    }

    @Override
    public synchronized boolean isCapturing() {
        return capture.isPresent();
    }

    @Override
    public synchronized Recording capture(Runnable action) {
        requireOpen();
        requireState(capture.isEmpty(), "this stream is being captured already");
        var calls = new Calls();
        capture = Optional.of(calls);
        try {
            action.run();
        } finally {
            capture = Optional.empty();
        }
        return calls;
    }

    @Override
    public synchronized void whenDone(Runnable close) {
        closers.push(close);
    }

    @Override
    public synchronized void close() {
        closed = true;
        while (!closers.isEmpty()) {
            closers.pop().run();
        }
    }

    private static void scatter(Transfer transfer, Tensor rows) {
        Tensor tokens = Tensors.onHost(transfer.source());
        Tensor pages = transfer.target();
        for (long token = 0; token < tokens.size(0); token++) {
            long at = rows.origin() + token * 2 * Integer.BYTES;
            long page = Elements.getInteger(DataType.INT32, rows.memory(), at);
            long row = Elements.getInteger(DataType.INT32, rows.memory(), at + Integer.BYTES);
            for (long head = 0; head < tokens.size(1) && page >= 0; head++) {
                long from = token * tokens.stride(0) + head * tokens.stride(1);
                Copier.copyRow(
                        tokens,
                        tokens.origin() + from * tokens.type().bytes(),
                        pages,
                        Elements.offset(pages, page, head, row, 0),
                        tokens.size(2));
            }
        }
    }
}
