package dev.attention4j.internal.plan;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.function.Linker;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Place;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.StandIns;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Stand-ins for one call: on the card for tensors that lie there, in memory that lasts until this is closed. */
public final class QueueStandIns implements StandIns, AutoCloseable {
    /** For a call that is only planned, and so copies nothing. */
    public static final StandIns PLANNED = new StandIns() {
        @Override
        public Tensor forInput(Slot slot, Tensor input) {
            return Tensors.placeholder(input);
        }

        @Override
        public Tensor forTables(Slot slot, DataType type, List<Tensor> tables) {
            return Tensor.placeholder(type, Linker.elements(tables));
        }

        @Override
        public Tensor forOutput(Slot slot, Tensor output, long[] shape) {
            return Tensor.placeholder(output.type(), shape);
        }

        @Override
        public void deliver(Tensor standIn, Tensor output) {
            throw new IllegalStateException("a plan has nothing to deliver");
        }
    };

    private final Optional<WorkQueue> stream;
    private final Planner planner;
    private final List<Allocation> allocations = new ArrayList<>();

    /** @param stream the queue of the call, if it names one on a card; else each card's default one is taken */
    public QueueStandIns(Optional<WorkQueue> stream, Planner planner) {
        this.stream = stream;
        this.planner = planner;
    }

    @Override
    public Tensor forInput(Slot slot, Tensor input) {
        if (!Tensors.isOnCard(input)) {
            return HOST.forInput(slot, input);
        }
        Tensors.requireUsable(slot, input);
        Tensor copy = forOutput(slot, input, input.shape());
        queueOf(slot, input).copy(List.of(new Transfer(input, copy)));
        return copy;
    }

    @Override
    public Tensor forTables(Slot slot, DataType type, List<Tensor> tables) {
        List<CardQueue> queues = tables.stream()
                .filter(Tensors::isOnCard)
                .map(table -> queueOf(slot, table))
                .distinct()
                .toList();
        if (queues.isEmpty()) {
            return HOST.forTables(slot, type, tables);
        }
        require(queues.size() == 1, () -> "the " + slot + " of the functions lie on several cards");
        long elements = Linker.elements(tables);
        allocations.add(queues.getFirst().allocate(elements * type.bytes()));
        Tensor all = allocations.getLast().tensor(type, elements);
        queues.getFirst()
                .copy(Linker.layOut(
                        tables.stream().map(table -> convertible(table, type)).toList(), all));
        return all;
    }

    @Override
    public Tensor forOutput(Slot slot, Tensor output, long[] shape) {
        if (!Tensors.isOnCard(output)) {
            return HOST.forOutput(slot, output, shape);
        }
        allocations.add(queueOf(slot, output).allocate(Tensors.bytes(Tensor.placeholder(output.type(), shape))));
        return allocations.getLast().tensor(output.type(), shape);
    }

    @Override
    public void deliver(Tensor standIn, Tensor output) {
        if (Tensors.isOnCard(output)) {
            queueOf(Slot.OUT, output).sum(standIn, output);
        } else {
            HOST.deliver(standIn, output);
        }
    }

    @Override
    public void close() {
        for (int n = 0; n < allocations.size(); n++) {
            allocations.get(n).close();
        }
    }

    /** A card converts only between the float types. */
    private static Tensor convertible(Tensor table, DataType type) {
        if (!Tensors.isOnCard(table)) {
            return Linker.join(type, List.of(table));
        }
        require(
                table.type().isFloat() || table.type() == DataType.INT32 || table.type() == DataType.INT64,
                () -> "a table on a card must be f32, f16, bf16, int32 or int64, but is " + table);
        return table.type() == DataType.INT64 ? Tensors.lowestBytes(table, type) : table;
    }

    private CardQueue queueOf(Slot slot, Tensor tensor) {
        // This refuses a tensor on another card than the stream.
        Place card = planner.cardOf(stream, Map.of(slot, tensor), Map.of()).orElseGet(() -> planner.cardOf(tensor));
        return (CardQueue) stream.orElseGet(card::defaultQueue);
    }
}
