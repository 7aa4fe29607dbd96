package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Tensors;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.IntFunction;

/**
 * Reads and checks the integer inputs that say where each sequence lies: lengths, offsets and page tables. Those on a
 * card are not read: they become inputs of the problem, whose sequences are then the longest that they can be.
 */
public final class Sequences {
    private static final long MOST_SEQUENCES = 1 << 27;
    /** The heap that planning takes for each of many equal sequences, and for one of its own length. */
    private static final int EQUAL_BYTES = 16;

    public static final int OWN_BYTES = 96;

    private Sequences() {}

    static Storage storage(Inputs inputs) {
        boolean packed = inputs.qOffsets().isPresent();
        boolean paged = inputs.pageTable().isPresent();
        boolean lengths = inputs.kvLengths().isPresent();
        if (inputs.kvOffsets().isPresent()) {
            require(!paged, () -> "kv_offsets cannot be combined with page_table; give q_offsets alone");
            require(!lengths, () -> "kv_offsets cannot be combined with kv_lengths; the offsets give the lengths");
            return Storage.PACKED;
        }
        require(!paged || lengths, () -> "page_table needs kv_lengths");
        require(!packed || lengths, () -> "q_offsets needs kv_offsets or kv_lengths");
        if (packed) {
            return paged ? Storage.PACKED_PAGED : Storage.PACKED_QUERIES;
        }
        return paged ? Storage.PAGED : Storage.DENSE;
    }

    /** Returns the number of packed sequences. */
    static long count(Tensor qOffsets) {
        integers("q_offsets", qOffsets, 1);
        require(qOffsets.size(0) > 0, () -> "q_offsets must start at 0, but is empty");
        return qOffsets.size(0) - 1;
    }

    /** Returns the inputs with their lengths, offsets and page table on the host, for which it waits. */
    public static Inputs onHost(Inputs inputs) {
        Inputs moved = inputs;
        if (inputs.qOffsets().isPresent()) {
            Tensor queries = Tensors.onHost(inputs.qOffsets().get());
            moved = inputs.kvOffsets()
                    .map(keys -> inputs.withOffsets(queries, Tensors.onHost(keys)))
                    .orElse(inputs.withOffsets(queries));
        }
        if (inputs.kvLengths().isPresent()) {
            moved = moved.withKvLengths(Tensors.onHost(inputs.kvLengths().get()));
        }
        return inputs.pageTable().isPresent()
                ? moved.withPageTable(Tensors.onHost(inputs.pageTable().get()))
                : moved;
    }

    /** Returns the sequences of a call, given the 4-D views of its q and k. */
    static List<Sequence> read(Inputs inputs, Options options, Tensor q, Tensor k) {
        long batch = inputs.qOffsets().isPresent() ? count(inputs.qOffsets().get()) : q.size(0);
        boolean equal = inputs.qOffsets().isEmpty() && inputs.kvLengths().isEmpty();
        requireFew(batch, equal ? EQUAL_BYTES : OWN_BYTES);
        if (equal) {
            return Collections.nCopies((int) batch, of(options, 0, q.size(2), 0, k.size(2)));
        }
        IntFunction<Range> queries = inputs.qOffsets().isPresent()
                ? packed(Slot.Q_OFFSETS, inputs.qOffsets().get(), batch, q.size(2), options.longestQueries())
                : _ -> new Range(0, q.size(2));
        IntFunction<Range> keys = inputs.kvOffsets().isPresent()
                ? packed(Slot.KV_OFFSETS, inputs.kvOffsets().get(), batch, k.size(2), options.longestKeys())
                : padded(inputs, batch, k.size(2), options.longestKeys());
        Sequence[] sequences = new Sequence[(int) batch];
        for (int b = 0; b < sequences.length; b++) {
            Range ofQueries = queries.apply(b);
            Range ofKeys = keys.apply(b);
            sequences[b] = of(options, ofQueries.from(), ofQueries.length(), ofKeys.from(), ofKeys.length());
        }
        return List.of(sequences);
    }

    public static Sequence of(Options options, long queryStart, long queryLength, long keyStart, long keyLength) {
        OptionalLong offset = options.queryOffset();
        return new Sequence(
                queryStart, queryLength, keyStart, keyLength, offset.orElse(keyLength - queryLength), offset.isEmpty());
    }

    /** Rounds a number of keys up by at most an eighth, or to 128s, so that many steps of decoding can share a plan. */
    public static long roundedUp(long keys) {
        long granule = Math.max(128, Long.highestOneBit(keys) / 8);
        return Math.ceilDiv(keys, granule) * granule;
    }

    /** Adds the lengths and offsets that lie on a card to a problem's inputs. */
    static SlotMap withThoseOnCard(SlotMap tensors, Inputs inputs, Views views) {
        SlotMap all = withIfOnCard(tensors, Slot.KV_LENGTHS, inputs.kvLengths(), views);
        all = withIfOnCard(all, Slot.Q_OFFSETS, inputs.qOffsets(), views);
        return withIfOnCard(all, Slot.KV_OFFSETS, inputs.kvOffsets(), views);
    }

    /** Returns a table that is on a card, or else a checked int32 copy, with page 0 where no query looks. */
    static Tensor pageTable(Inputs inputs, List<Sequence> sequences, Band band, Tensor k) {
        Tensor table = integers("page_table", inputs.pageTable().orElseThrow(), 2);
        if (Tensors.isOnCard(table)) {
            return table;
        }
        boolean lengthsAreKnown = !Tensors.isOnCard(inputs.kvLengths().orElseThrow());
        int width = (int) table.size(1);
        int[] pages = new int[(int) table.elements()];
        for (int b = 0; b < sequences.size(); b++) {
            Sequence sequence = sequences.get(b);
            long firstKey = lengthsAreKnown ? band.firstKey(sequence, 0) : 0;
            for (int n = 0; n * k.size(2) < sequence.keyLength(); n++) {
                long page = at(table, b * table.stride(0) + n * table.stride(1));
                if (page >= 0 && page < k.size(0)) {
                    pages[b * width + n] = (int) page;
                } else if (lengthsAreKnown && Math.min((n + 1) * k.size(2), sequence.keyLength()) > firstKey) {
                    throw new IllegalArgumentException("page_table[" + b + "," + n + "] must name one of the "
                            + k.size(0) + " pages of k, but is " + page);
                }
            }
        }
        return Tensor.of(pages, table.shape());
    }

    private static SlotMap withIfOnCard(SlotMap tensors, Slot slot, Optional<Tensor> given, Views views) {
        return given.isPresent() && Tensors.isOnCard(given.get())
                ? tensors.with(slot, views.arrange(slot, given.get()))
                : tensors;
    }

    /** Finds a sequence's rows; if only a card knows them, as many as it can have and as far on as they can lie. */
    private static IntFunction<Range> packed(Slot slot, Tensor offsets, long batch, long tokens, OptionalLong longest) {
        checkOffsets(slot.toString(), offsets, slot == Slot.Q_OFFSETS ? "q" : "k", tokens);
        require(
                offsets.size(0) == batch + 1,
                () -> "q_offsets has " + (batch + 1) + " entries, but " + slot + " has " + offsets.size(0));
        return Tensors.isOnCard(offsets)
                ? _ -> new Range(tokens - Math.min(tokens, longest.orElse(tokens)), tokens)
                : b -> new Range(get(offsets, b), get(offsets, b + 1));
    }

    /** Finds a sequence's keys from its length; if only a card knows that, as many as it can have. */
    private static IntFunction<Range> padded(Inputs inputs, long batch, long rows, OptionalLong longest) {
        long room = rows
                * (inputs.pageTable().isEmpty()
                        ? 1
                        : tableWidth(inputs.pageTable().get(), batch));
        Tensor lengths = integers("kv_lengths", inputs.kvLengths().orElseThrow(), 1);
        require(
                lengths.size(0) == batch,
                () -> "kv_lengths must have one entry for each of " + batch + " sequences, but has " + lengths.size(0));
        return b -> {
            long length = Tensors.isOnCard(lengths) ? Math.min(room, longest.orElse(room)) : get(lengths, b);
            if (length < 0 || length > room) {
                throw new IllegalArgumentException(
                        "kv_lengths[" + b + "] must be from 0 to " + room + ", but is " + length);
            }
            return new Range(0, length);
        };
    }

    /** Refuses more sequences than a call can describe. */
    public static void requireFew(long sequences, int bytesEach) {
        long heap = Runtime.getRuntime().maxMemory();
        if (sequences > MOST_SEQUENCES || sequences * bytesEach > heap) {
            throw new IllegalArgumentException("a call may have 2^27 sequences, as far as the heap of " + heap
                    + " bytes holds their lengths, but has " + sequences + ", which need " + sequences * bytesEach
                    + " bytes; split the batch");
        }
    }

    private static long tableWidth(Tensor table, long batch) {
        require(
                table.rank() == 2 && table.size(0) == batch,
                () -> "page_table must be [" + batch + ", pages], but is " + table);
        return table.size(1);
    }

    private static void checkOffsets(String name, Tensor offsets, String of, long tokens) {
        integers(name, offsets, 1);
        require(offsets.size(0) > 0, () -> name + " must start at 0, but is empty");
        if (Tensors.isOnCard(offsets)) {
            return;
        }
        require(get(offsets, 0) == 0, () -> name + " must start at 0, but starts at " + get(offsets, 0));
        for (int n = 1; n < offsets.size(0); n++) {
            if (get(offsets, n) < get(offsets, n - 1)) {
                throw new IllegalArgumentException(name + " must never fall, but entry " + n + " is " + get(offsets, n)
                        + " after " + get(offsets, n - 1));
            }
        }
        long last = get(offsets, offsets.size(0) - 1);
        require(last <= tokens, () -> name + " ends at " + last + ", but " + of + " has " + tokens + " tokens");
    }

    private static Tensor integers(String name, Tensor tensor, int rank) {
        require(
                (tensor.type() == DataType.INT32 || tensor.type() == DataType.INT64) && tensor.rank() == rank,
                () -> name + " must be int32 or int64 of rank " + rank + ", but is " + tensor);
        require(tensor.elements() < 1 << 30, () -> name + " must have fewer than 2^30 entries, but is " + tensor);
        Tensors.requireUsable(name, tensor);
        return tensor;
    }

    private static long get(Tensor integers, long index) {
        return at(integers, index * integers.stride(0));
    }

    private static long at(Tensor integers, long element) {
        return Elements.getInteger(
                integers.type(),
                integers.memory(),
                integers.origin() + element * integers.type().bytes());
    }
}
