package dev.attention4j.internal.card;

import static dev.attention4j.internal.base.Checks.requireState;

import dev.attention4j.DataType;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Merger;
import dev.attention4j.internal.memory.Quantizing;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A CUDA stream. */
public final class CardQueue implements WorkQueue {
    /** The most bytes that the host copies before the card starts on them. */
    private static final long BATCH_BYTES = 32 << 20;
    /** From this much staging memory on, a copy first waits for the earlier ones. */
    private static final long STAGING_BYTES = 64 << 20;

    private final Card card;
    private final long handle;
    private final boolean ownsStream;
    private final Staging staging;
    private final Movers movers;
    private final Deque<Runnable> closers = new ArrayDeque<>();
    private final Set<CardGraph> graphs = ConcurrentHashMap.newKeySet();
    private Optional<CardGraph> capture = Optional.empty();
    /** Whether others have the stream, and so may capture it. */
    private volatile boolean shared;

    private volatile boolean closed;

    CardQueue(Card card, long handle, boolean ownsStream) {
        this.card = card;
        this.handle = handle;
        this.ownsStream = ownsStream;
        shared = !ownsStream && handle != 0;
        staging = new Staging(card);
        movers = new Movers(card, handle);
    }

    @Override
    public Card place() {
        return card;
    }

    @Override
    public long handle() {
        return handle;
    }

    @Override
    public long share() {
        shared = true;
        return handle;
    }

    @Override
    public synchronized Allocation allocate(long bytes) {
        requireOpen();
        Allocation memory = card.borrow(bytes, Optional.of(this), () -> closed ? Optional.empty() : Optional.of(this));
        if (!isCapturing()) {
            return memory;
        }
        whenDone(memory::close);
        return memory.lend();
    }

    @Override
    public synchronized void clear(Allocation memory) {
        movers.flush();
        card.context().clear(memory.address(), memory.bytes(), handle);
    }

    @Override
    public synchronized void copy(List<Transfer> transfers) {
        List<Transfer> batch = new ArrayList<>();
        for (Transfer transfer : transfers) {
            if (transfer.target().elements() == 0) {
                continue;
            }
            if (isDirect(transfer)) {
                copyDirectly(transfer);
                continue;
            }
            requireState(!isCapturing(), "a capture can copy only among a card's own tensors and pinned ones");
            if (Tensors.isOnCard(transfer.source()) == Tensors.isOnCard(transfer.target()) || isElsewhere(transfer)) {
                copyThroughHost(transfer);
            } else {
                transfer.split(BATCH_BYTES / Long.BYTES, batch::add);
            }
        }
        while (!batch.isEmpty()) {
            int count = 0;
            for (long bytes = 0; count < batch.size() && bytes < BATCH_BYTES; count++) {
                bytes += Tensors.bytes(batch.get(count).target());
            }
            copyThroughStaging(batch.subList(0, count));
            batch.subList(0, count).clear();
        }
    }

    @Override
    public synchronized void scatter(Transfer keys, Transfer values, Tensor rows) {
        List<Transfer> inward = new ArrayList<>();
        makeRoom(Tensors.isPinned(keys.source()) || Tensors.isPinned(values.source()));
        var newKeys = new Transfer(reachable(keys.source(), keys.target().type(), inward), keys.target());
        var newValues = new Transfer(reachable(values.source(), values.target().type(), inward), values.target());
        Tensor places = reachable(rows, rows.type(), inward);
        Copier.copyAll(inward);
        using(
                List.of(keys.source(), keys.target(), values.source(), values.target(), rows),
                () -> movers.scatter(newKeys, newValues, places));
    }

    /** Does the same for 8-bit pages. Tokens cross as they are, and the card quantises them. */
    public synchronized void scatter(Quantizing tokens, Tensor rows) {
        List<Transfer> inward = new ArrayList<>();
        List<Transfer> given = Stream.concat(Stream.of(tokens.keys()), tokens.values().stream())
                .toList();
        makeRoom(given.stream().map(Transfer::source).anyMatch(Tensors::isPinned));
        UnaryOperator<Transfer> staged =
                it -> new Transfer(reachable(it.source(), it.source().type(), inward), it.target());
        var reached = new Quantizing(
                staged.apply(tokens.keys()),
                tokens.values().map(staged),
                tokens.keyScales(),
                tokens.valueScales(),
                tokens.ownScales());
        Tensor places = reachable(rows, rows.type(), inward);
        Copier.copyAll(inward);
        List<Tensor> used = new ArrayList<>(List.of(tokens.keyScales(), tokens.valueScales(), rows));
        given.forEach(transfer -> used.addAll(List.of(transfer.source(), transfer.target())));
        using(used, () -> movers.scatter(reached, places));
    }

    /** Enqueues summing row-major floats, in float32, over the axes along which {@code sums} broadcasts to them. */
    public synchronized void sum(Tensor terms, Tensor sums) {
        Tensor spread = sums.broadcastTo(terms.shape());
        int axis = IntStream.range(0, terms.rank())
                .filter(a -> terms.size(a) > 1 && spread.stride(a) == 0)
                .findFirst()
                .orElse(-1);
        if (axis < 0 || terms.elements() == 0) {
            Tensor source = terms.elements() == 0 ? Tensor.of(new float[1]).reshape() : terms.reshape(sums.shape());
            copy(List.of(new Transfer(source.broadcastTo(sums.shape()), sums)));
            return;
        }
        long[] shape = terms.shape();
        shape[axis] = 1;
        long inner = Arrays.stream(shape, axis, shape.length).reduce(1, (a, b) -> a * b);
        long outer = terms.elements() / terms.size(axis) / inner;
        try (Allocation memory = allocate(outer * inner * Float.BYTES)) {
            Tensor partial = memory.tensor(DataType.FLOAT32, outer, 1, inner);
            using(List.of(terms), () -> movers.sum(terms.reshape(outer, terms.size(axis), inner), partial));
            sum(partial.reshape(shape), sums);
        }
    }

    /** Enqueues counting, and copying the table's row of that number, or else its last. All three are int32. */
    public synchronized void nextRow(Tensor counter, Tensor table, Tensor row) {
        using(List.of(counter, table, row), () -> movers.nextRow(counter, table, row));
    }

    @Override
    public synchronized void merge(List<Result> parts, Result into) {
        List<Tensor> tensors = Stream.concat(parts.stream(), Stream.of(into))
                .flatMap(result -> Stream.of(result.out(), result.lse()))
                .toList();
        if (!tensors.stream().allMatch(Tensors::isOnCard)) {
            synchronize();
            Merger.merge(parts, into);
        } else if (parts.size() == 1) {
            copy(List.of(new Transfer(tensors.get(0), into.out()), new Transfer(tensors.get(1), into.lse())));
            flush();
        } else {
            using(tensors, () -> mergeInPairs(parts, into));
        }
    }

    @Override
    public synchronized void flush() {
        movers.flush();
    }

    @Override
    public synchronized boolean owesTheHost() {
        return staging.expectsAny();
    }

    @Override
    public synchronized void synchronize() {
        requireOpen();
        requireState(!isCapturing(), "a call that waits for the card cannot be made in a capture");
        boolean done = false;
        try {
            movers.flush();
            card.context().synchronize(handle);
            done = true;
        } finally {
            staging.finish(done);
        }
    }

    @Override
    public void waitFor(WorkQueue other) {
        other.flush();
        synchronized (this) {
            requireState(capture.isEmpty(), "a capture holds the work of one stream, which cannot wait for another");
            card.context().waitFor(handle, other.handle());
        }
    }

    @Override
    public synchronized void submit(Runnable call) {
        requireOpen();
        call.run();
    }

    @Override
    public synchronized boolean isCapturing() {
        return capture.isPresent() || (shared && card.context().isCapturing(handle));
    }

    @Override
    public Recording capture(Runnable action) {
        var graph = new CardGraph(this);
        try {
            record(graph, action);
        } catch (RuntimeException | Error e) {
            if (!isCapturing()) {
                graph.close();
            }
            throw e;
        }
        graphs.add(graph);
        return graph;
    }

    @Override
    public synchronized void whenDone(Runnable close) {
        capture.ifPresentOrElse(graph -> graph.whenDone(close), () -> closers.push(close));
    }

    @Override
    public synchronized void using(Collection<Tensor> tensors, Runnable enqueue) {
        List<Allocation> allocations = new ArrayList<>(tensors.size());
        for (Tensor tensor : tensors) {
            Tensors.allocation(tensor).ifPresent(allocations::add);
        }
        holding(allocations, enqueue);
        capture.ifPresent(graph -> allocations.forEach(graph::uses));
    }

    @Override
    public void close() {
        Deque<Runnable> pending;
        synchronized (this) {
            if (closed) {
                return;
            }
            afterItsWork(() -> {});
            closed = true;
            staging.close();
            pending = new ArrayDeque<>(closers);
        }
        graphs.forEach(CardGraph::close);
        if (shared) {
            // Someone else's graph may still run on what was captured here.
            Card.quietly(card::synchronize);
        }
        pending.forEach(Card::quietly);
        card.blocks.disown(this);
        if (ownsStream) {
            Card.quietly(() -> card.context().destroyStream(handle));
        }
    }

    /** Waits, unless the stream is gone, and frees something. After a fault on the card it frees what it still can. */
    public synchronized void afterItsWork(Runnable free) {
        if (!closed && !isCapturing()) {
            Card.quietly(this::synchronize);
        }
        Card.quietly(free);
    }

    /** Returns whether no one else can enqueue here, and so into a capture. */
    boolean isPrivate() {
        return ownsStream && !shared;
    }

    void forget(CardGraph graph) {
        graphs.remove(graph);
    }

    /** Enqueues work on memory that cannot be freed meanwhile. */
    void holding(Collection<Allocation> allocations, Runnable enqueue) {
        requireOpen();
        List<Allocation> held = new ArrayList<>(allocations.size());
        try {
            for (Allocation allocation : allocations) {
                allocation.hold();
                held.add(allocation);
            }
            enqueue.run();
        } finally {
            held.forEach(Allocation::release);
        }
    }

    private synchronized void record(CardGraph graph, Runnable action) {
        requireOpen();
        requireState(!isCapturing(), "this stream is being captured already");
        movers.flush();
        capture = Optional.of(graph);
        try {
            graph.captured(card.capture(handle, action));
        } finally {
            capture = Optional.empty();
        }
    }

    private void mergeInPairs(List<Result> parts, Result into) {
        if (parts.size() == 2) {
            movers.merge(parts.getFirst(), parts.getLast(), into);
            return;
        }
        try (Allocation out = allocate(into.out().elements() * Float.BYTES);
                Allocation lse = allocate(Tensors.bytes(into.lse()))) {
            var sum = new Result(
                    out.tensor(DataType.FLOAT32, into.out().shape()),
                    lse.tensor(DataType.FLOAT32, into.lse().shape()));
            for (int n = 1; n < parts.size(); n++) {
                movers.merge(n == 1 ? parts.getFirst() : sum, parts.get(n), n == parts.size() - 1 ? into : sum);
            }
        }
    }

    private boolean isDirect(Transfer transfer) {
        return isReachable(transfer.source())
                && isReachable(transfer.target())
                && !isElsewhere(transfer)
                && CopyShape.converts(
                        transfer.source().type(), transfer.target().type());
    }

    private boolean isElsewhere(Transfer transfer) {
        return card.otherHolder(transfer.source()).isPresent()
                || card.otherHolder(transfer.target()).isPresent();
    }

    private static boolean isReachable(Tensor tensor) {
        return Tensors.isOnCard(tensor) || Tensors.isPinned(tensor);
    }

    private void copyDirectly(Transfer transfer) {
        Tensor source = transfer.source();
        Tensor target = transfer.target();
        using(List.of(source, target), () -> {
            if (Segments.overlap(source, target)) {
                try (Allocation memory = allocate(Tensors.bytes(target))) {
                    Tensor between = memory.tensor(target.type(), target.shape());
                    movers.copy(new Transfer(source, between));
                    movers.copy(new Transfer(between, target));
                }
            } else {
                movers.copy(transfer);
            }
            movers.flush();
        });
    }

    /** Waits, and copies what no kernel of this card can. */
    private void copyThroughHost(Transfer transfer) {
        synchronize();
        Tensor source = transfer.source();
        if (Tensors.isOnCard(source)) {
            source = Tensor.allocate(source.type(), source.shape());
            copyAndWait(transfer.source(), source, transfer.source());
        }
        if (Tensors.isOnCard(transfer.target())) {
            copyAndWait(source, transfer.target(), transfer.target());
        } else {
            Copier.copy(source, transfer.target());
        }
    }

    private void copyAndWait(Tensor source, Tensor target, Tensor onCard) {
        card.otherHolder(onCard).ifPresentOrElse(other -> other.copy(source, target), () -> {
            copy(List.of(new Transfer(source, target)));
            synchronize();
        });
    }

    /** Each copy is between this card and the host. All that goes in is first staged, on all cores at once. */
    private void copyThroughStaging(List<Transfer> batch) {
        makeRoom(batch.stream().anyMatch(transfer -> Tensors.isPinned(transfer.source())));
        List<Transfer> inward = new ArrayList<>();
        List<Transfer> outward = new ArrayList<>();
        List<Transfer> onCard = new ArrayList<>();
        List<Tensor> tensors = new ArrayList<>();
        for (Transfer transfer : batch) {
            Tensor source = transfer.source();
            if (Tensors.isOnCard(source)) {
                Staging.Piece piece = staging.take(source.type(), source.shape());
                onCard.add(new Transfer(source, piece.onCard()));
                outward.add(new Transfer(piece.onHost(), transfer.target()));
                tensors.add(source);
            } else {
                onCard.add(new Transfer(reachable(source, transfer.target().type(), inward), transfer.target()));
                tensors.add(transfer.target());
            }
        }
        Copier.copyAll(inward);
        using(tensors, () -> onCard.forEach(movers::copy));
        outward.forEach(staging::expect);
    }

    /** Waits if staging is full, or if the host is to read pinned memory, which earlier work may still write. */
    private void makeRoom(boolean readsPinned) {
        if (readsPinned || staging.taken() >= STAGING_BYTES) {
            synchronize();
        }
    }

    /** Returns a tensor that is on the card, or else staging memory, and lists the copy that is to fill that. */
    private Tensor reachable(Tensor tensor, DataType type, List<Transfer> inward) {
        if (Tensors.isOnCard(tensor)) {
            return tensor;
        }
        Staging.Piece piece = staging.take(type, tensor.shape());
        inward.add(new Transfer(tensor, piece.onHost()));
        return piece.onCard();
    }

    @Override
    public void requireOpen() {
        requireState(!closed, "the stream is closed");
    }
}
