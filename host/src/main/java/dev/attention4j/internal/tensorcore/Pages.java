package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.support.Append;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Writes into a session's paged keys and values. */
final class Pages {
    private final Resources resources;
    private final Passes passes;
    private final Tensor keys;
    private final Tensor values;
    private final Buffer tokens;
    private final Buffer places;

    Pages(Resources resources, Passes passes, Problem capacity, Map<Slot, Buffer> buffers) {
        this.resources = resources;
        this.passes = passes;
        this.keys = buffers.get(Slot.K).view(capacity.like(Slot.K));
        this.values = buffers.get(Slot.V).view(capacity.like(Slot.V));
        this.tokens = sizes(capacity).getFirst().allocate(resources);
        this.places = sizes(capacity).getLast().allocate(resources);
        resources.kernel(new Append());
    }

    /** Returns the buffers for new tokens and for their places. */
    static List<Buffer.Size> sizes(Problem capacity) {
        int columns = Math.max(capacity.headSize(), capacity.valueSize());
        long rows = Math.max(capacity.queryCapacity(), capacity.pageSize());
        return List.of(
                new Buffer.Size(
                        Tensor.placeholder(
                                capacity.keyType(), 1, capacity.keyHeads(), capacity.queryCapacity(), columns),
                        1),
                new Buffer.Size(Tensor.placeholder(DataType.INT32, 1, 1, rows, 2), 1));
    }

    /** Each of {@code rows} is a page times the page size, plus a place in the page. */
    void append(Tensor k, Tensor v, long[] rows) {
        place(rows);
        tokens.upload(k);
        scatter(tokens.view(k), keys);
        tokens.upload(v);
        scatter(tokens.view(v), values);
    }

    void copy(int from, int to, int rows) {
        place(LongStream.range(0, rows).map(row -> to * keys.size(2) + row).toArray());
        for (Tensor pages : List.of(keys, values)) {
            scatter(pages.slice(0, from, from + 1L).slice(2, 0, rows), pages);
        }
    }

    private void place(long[] rows) {
        long pageSize = keys.size(2);
        int[] pairs = Arrays.stream(rows)
                .boxed()
                .flatMapToInt(row -> IntStream.of((int) (row / pageSize), (int) (row % pageSize)))
                .toArray();
        places.upload(Tensor.of(pairs, 1, 1, rows.length, 2));
    }

    private void scatter(Tensor rows, Tensor pages) {
        passes.load(Launches.append(rows, pages, places.address())).enqueue(resources.stream());
    }
}
