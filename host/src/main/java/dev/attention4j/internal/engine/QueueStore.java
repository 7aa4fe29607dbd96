package dev.attention4j.internal.engine;

import dev.attention4j.AttentionException;
import dev.attention4j.Counters;
import dev.attention4j.Device;
import dev.attention4j.Tensor;
import dev.attention4j.internal.events.Trace;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;

/** Row-major buffers in the memory of a queue. Each grows when a tensor needs more. */
public final class QueueStore implements Store, AutoCloseable {
    /** How an engine wants the rows of a tensor to lie. */
    public interface Padding {
        Padding NONE = (_, like) -> like.size(3);

        /** Returns the elements from one row to the next; those between hold zeros, unless a kernel writes them. */
        long pitch(Slot slot, Tensor like);

        default long elements(Slot slot, Tensor like) {
            return like.size(0) * like.size(1) * like.size(2) * pitch(slot, like);
        }
    }

    private record Buffer(Allocation memory, Tensor view) {}

    private final WorkQueue queue;
    private final Padding padding;
    private final Map<Slot, Buffer> buffers = new EnumMap<>(Slot.class);
    private long bytes;
    private long allocations;
    private long uploaded;
    private long downloaded;

    public QueueStore(WorkQueue queue, Padding padding) {
        this.queue = queue;
        this.padding = padding;
    }

    @Override
    public boolean takes(Tensor tensor) {
        return queue.place().device().isGpu() ? Tensors.isOnCard(tensor) : Segments.isShared(tensor);
    }

    public boolean owns(Slot slot, Tensor tensor) {
        Buffer buffer = buffers.get(slot);
        return buffer != null && Tensors.allocation(tensor).equals(Optional.of(buffer.memory));
    }

    @Override
    public void reserve(Map<Slot, Tensor> largest) {
        Device device = queue.place().device();
        long[] needed = largest.entrySet().stream()
                .mapToLong(entry -> bytes(entry.getKey(), entry.getValue()))
                .toArray();
        long total = LongStream.of(needed).sum();
        if (total > device.memoryBytes()) {
            throw new AttentionException(
                    "cannot allocate " + LongStream.of(needed).max().orElseThrow()
                            + " bytes for one tensor and " + total + " for all, since " + device.id() + " has "
                            + device.memoryBytes() + "; use smaller ones");
        }
        largest.forEach(this::buffer);
    }

    @Override
    public Tensor buffer(Slot slot, Tensor like) {
        Buffer old = buffers.get(slot);
        if (old != null && Tensors.areAlike(old.view, like)) {
            return old.view;
        }
        boolean fits = old != null && old.memory.bytes() >= bytes(slot, like);
        Allocation memory = fits ? old.memory : grow(slot, bytes(slot, like));
        long pitch = padding.pitch(slot, like);
        if (pitch != like.size(3) && !(fits && old.view.type() == like.type() && old.view.size(3) == like.size(3))) {
            queue.clear(memory);
        }
        Tensor rows = memory.tensor(like.type(), like.size(0), like.size(1), like.size(2), pitch);
        buffers.put(slot, new Buffer(memory, rows.slice(3, 0, like.size(3))));
        return buffers.get(slot).view;
    }

    @Override
    public Problem upload(Problem problem, Set<Slot> inputs) {
        Trace trace = Trace.copying();
        long before = uploaded;
        List<Transfer> transfers = new ArrayList<>(inputs.size());
        Map<Slot, Tensor> placed = new EnumMap<>(problem.inputs());
        for (Slot slot : inputs) {
            Tensor given = problem.tensor(slot);
            // Keys that all sequences share cross once.
            boolean shared = slot.axes() == Slot.Axes.KEYS && given.size(0) > 1 && given.stride(0) == 0;
            Tensor source = shared ? given.slice(0, 0, 1) : given;
            Tensor target = buffer(slot, source);
            transfers.add(new Transfer(source, target));
            placed.put(slot, shared ? target.broadcastTo(given.shape()) : target);
            uploaded += Tensors.bytes(source);
        }
        queue.copy(transfers);
        trace.copied(queue.place().device(), true, uploaded - before);
        return problem.withInputs(placed);
    }

    @Override
    public void download(Problem problem, Map<Slot, Tensor> targets) {
        Trace trace = Trace.copying();
        long before = downloaded;
        List<Transfer> transfers = new ArrayList<>(targets.size());
        targets.forEach((slot, target) -> {
            transfers.add(new Transfer(buffers.get(slot).view, target));
            downloaded += Tensors.bytes(buffers.get(slot).view);
        });
        queue.copy(transfers);
        trace.copied(queue.place().device(), false, downloaded - before);
    }

    @Override
    public void append(Map<Slot, Transfer> tokens, Tensor rows) {
        Trace trace = Trace.copying();
        List<Transfer> all = List.copyOf(tokens.values());
        long appended = 0;
        for (int n = 0; n < all.size(); n++) {
            if (n % 2 == 0) {
                // A queue scatters two at a time, and an odd one out with itself.
                queue.scatter(all.get(n), all.get(Math.min(n + 1, all.size() - 1)), rows);
            }
            appended +=
                    all.get(n).source().elements() * all.get(n).target().type().bytes();
        }
        uploaded += appended;
        trace.copied(queue.place().device(), true, appended);
    }

    @Override
    public void copyRows(Set<Slot> slots, RowCopy copy, int layers) {
        queue.copy(slots.stream()
                .map(slot -> buffers.get(slot).view)
                .map(pages -> new Transfer(
                        rowsOf(pages, layers, copy.fromPage(), copy.fromRow(), copy.rows()),
                        rowsOf(pages, layers, copy.toPage(), copy.toRow(), copy.rows())))
                .toList());
    }

    /** Each entry is written as a token of one element, into a page that is its row. */
    @Override
    public void remap(Tensor table, int[] entries) {
        int width = (int) table.size(3);
        int[] pages = new int[entries.length];
        int[] places = new int[2 * entries.length];
        for (int n = 0; n < entries.length; n++) {
            places[2 * n] = entries[n] / width;
            places[2 * n + 1] = entries[n] % width;
            long at = Elements.offset(table, entries[n] / width, 0, 0, entries[n] % width);
            pages[n] = (int) Elements.getInteger(table.type(), table.memory(), at);
        }
        var changes = new Transfer(
                Tensor.of(pages, pages.length, 1, 1),
                buffers.get(Slot.PAGE_TABLE).view.transpose(2, 3));
        queue.scatter(changes, changes, Tensor.of(places, entries.length, 2));
        uploaded += (long) entries.length * Integer.BYTES;
    }

    public long bytes() {
        return bytes;
    }

    public Counters counters() {
        return new Counters(0, allocations, uploaded, downloaded);
    }

    @Override
    public void close() {
        buffers.values().forEach(buffer -> buffer.memory.close());
        buffers.clear();
    }

    /** Returns some rows of one page in every layer. */
    private static Tensor rowsOf(Tensor pages, int layers, int page, int row, int rows) {
        return pages.reshape(layers, pages.size(0) / layers, pages.size(1), pages.size(2), pages.size(3))
                .select(1, page)
                .slice(2, row, (long) row + rows);
    }

    private long bytes(Slot slot, Tensor like) {
        return padding.elements(slot, like) * like.type().bytes();
    }

    /** A buffer that has grown once is likely to grow again, and gets an eighth to spare. */
    private Allocation grow(Slot slot, long needed) {
        Buffer old = buffers.remove(slot);
        if (old != null) {
            bytes -= old.memory.bytes();
            queue.flush();
            old.memory.close();
        }
        Allocation memory = queue.allocate(old == null ? needed : needed + needed / 8);
        bytes += memory.bytes();
        allocations++;
        return memory;
    }
}
