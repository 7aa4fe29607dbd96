package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Reads and checks the integer inputs that say where each sequence lies: lengths, offsets and page tables. */
public final class Sequences {
    private Sequences() {}

    static Storage storage(Inputs inputs) {
        boolean packed = inputs.qOffsets().isPresent();
        boolean paged = inputs.pageTable().isPresent();
        require(!(packed && paged), () -> "q_offsets and kv_offsets cannot be combined with page_table");
        require(
                !(packed && inputs.kvLengths().isPresent()),
                () -> "q_offsets and kv_offsets cannot be combined with kv_lengths; the offsets give the lengths");
        require(!paged || inputs.kvLengths().isPresent(), () -> "page_table needs kv_lengths");
        return packed ? Storage.PACKED : paged ? Storage.PAGED : Storage.DENSE;
    }

    /** Returns the sequences of a call, given the 4-D views of its q and k. */
    static List<Sequence> read(Inputs inputs, Options options, Tensor q, Tensor k) {
        if (inputs.qOffsets().isPresent()) {
            long[] queries = offsets("q_offsets", inputs.qOffsets().orElseThrow(), "q", q.size(2));
            long[] keys = offsets("kv_offsets", inputs.kvOffsets().orElseThrow(), "k", k.size(2));
            require(
                    queries.length == keys.length,
                    () -> "q_offsets has " + queries.length + " entries, but kv_offsets has " + keys.length);
            return IntStream.range(0, queries.length - 1)
                    .mapToObj(b -> of(options, queries[b], queries[b + 1] - queries[b], keys[b], keys[b + 1] - keys[b]))
                    .toList();
        }
        if (inputs.kvLengths().isEmpty()) {
            return Collections.nCopies((int) q.size(0), of(options, 0, q.size(2), 0, k.size(2)));
        }
        long room = k.size(2)
                * inputs.pageTable().map(table -> tableWidth(table, q.size(0))).orElse(1L);
        long[] lengths = integers("kv_lengths", inputs.kvLengths().orElseThrow(), 1);
        require(
                lengths.length == q.size(0),
                () -> "kv_lengths must have one entry for each of " + q.size(0) + " sequences, but has "
                        + lengths.length);
        return IntStream.range(0, lengths.length)
                .mapToObj(b -> {
                    require(
                            lengths[b] >= 0 && lengths[b] <= room,
                            () -> "kv_lengths[" + b + "] must be from 0 to " + room + ", but is " + lengths[b]);
                    return of(options, 0, q.size(2), 0, lengths[b]);
                })
                .toList();
    }

    public static Sequence of(Options options, long queryStart, long queryLength, long keyStart, long keyLength) {
        return new Sequence(
                queryStart,
                queryLength,
                keyStart,
                keyLength,
                options.queryOffset().orElse(keyLength - queryLength));
    }

    /** Returns a checked int32 copy of a page table, with page 0 in the entries that no sequence reaches. */
    static Tensor pageTable(Tensor table, List<Sequence> sequences, Tensor k) {
        long[] entries = integers("page_table", table, 2);
        int width = (int) table.size(1);
        int[] pages = new int[entries.length];
        for (int b = 0; b < sequences.size(); b++) {
            for (int n = 0; n * k.size(2) < sequences.get(b).keyLength(); n++) {
                long page = entries[b * width + n];
                if (page < 0 || page >= k.size(0)) {
                    throw new IllegalArgumentException("page_table[" + b + "," + n + "] must name one of the "
                            + k.size(0) + " pages of k, but is " + page);
                }
                pages[b * width + n] = (int) page;
            }
        }
        return Tensor.of(pages, table.shape());
    }

    private static long tableWidth(Tensor table, long batch) {
        require(
                table.rank() == 2 && table.size(0) == batch,
                () -> "page_table must be [" + batch + ", pages], but is " + table);
        return table.size(1);
    }

    private static long[] offsets(String name, Tensor tensor, String of, long tokens) {
        long[] offsets = integers(name, tensor, 1);
        require(offsets.length > 0, () -> name + " must start at 0, but is empty");
        require(offsets[0] == 0, () -> name + " must start at 0, but starts at " + offsets[0]);
        for (int n = 1; n < offsets.length; n++) {
            if (offsets[n] < offsets[n - 1]) {
                throw new IllegalArgumentException(
                        name + " must never fall, but entry " + n + " is " + offsets[n] + " after " + offsets[n - 1]);
            }
        }
        long last = offsets[offsets.length - 1];
        require(last <= tokens, () -> name + " ends at " + last + ", but " + of + " has " + tokens + " tokens");
        return offsets;
    }

    private static long[] integers(String name, Tensor tensor, int rank) {
        require(
                (tensor.type() == DataType.INT32 || tensor.type() == DataType.INT64) && tensor.rank() == rank,
                () -> name + " must be int32 or int64 of rank " + rank + ", but is " + tensor);
        require(tensor.elements() < 1 << 30, () -> name + " must have fewer than 2^30 entries, but is " + tensor);
        Checks.requireOnHost(name, tensor);
        long[] values = new long[(int) tensor.elements()];
        Tensor.of(values, tensor.shape()).copyFrom(tensor);
        return values;
    }
}
