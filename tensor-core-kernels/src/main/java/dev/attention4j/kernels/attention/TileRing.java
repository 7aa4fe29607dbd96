package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.TileIterator.Step;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.ElementFormat;
import dev.attention4j.kernels.tile.OperandTile;
import dev.attention4j.kernels.tile.RowFactors;
import dev.attention4j.kernels.tile.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Streams the tiles of a walk through shared memory. The streams take turns, each with a buffer for every stage. While
 * the block works on one buffer, all the others are being filled, if there are any.
 */
public final class TileRing {
    /**
     * One tensor's tiles.
     *
     * @param load starts to fill a buffer with the tile that starts at a row
     * @param prepare makes a buffer that has been filled ready for products
     */
    public record Stream(int bytes, BiConsumer<Shared, I32> load, Consumer<Shared> prepare) {
        /** The tiles of k or v that a tile of queries uses. */
        public static Stream ofKeys(Operand operand, QueryTile queries, int keys) {
            return ofKeys(
                    operand,
                    queries,
                    keys,
                    new Slice(0, queries.sequence().variant().columns(operand)));
        }

        /** Some columns of those. */
        public static Stream ofKeys(Operand operand, QueryTile queries, int keys, Slice slice) {
            Variant variant = queries.sequence().variant();
            ElementFormat format = variant.format(operand);
            var rows = queries.sequence().keyRows(operand, queries.keyHead());
            Function<Shared, OperandTile> tile = buffer -> new OperandTile(format, buffer, keys, slice.columns());
            return new Stream(
                    format.bytes(keys, slice.columns()),
                    (buffer, start) -> tile.apply(buffer).load(rows.apply(start).from(slice.first())),
                    buffer -> tile.apply(buffer).prepare(variant.accessBytes()));
        }

        /** This stream with the scales of its keys after each tile. */
        public Stream withScales(Operand scales, QueryTile queries, int keys) {
            var rows = queries.sequence().keyRows(scales, queries.keyHead());
            return new Stream(
                    bytes + RowFactors.bytes(keys),
                    load.andThen((buffer, start) -> new RowFactors(buffer.plus(bytes), keys).load(rows.apply(start))),
                    prepare);
        }
    }

    private final Ptx ptx;
    private final Shared origin;
    private final TileIterator walk;
    private final int stages;
    private final List<Stream> streams;
    private final List<Step> ahead = new ArrayList<>();
    private final I32 stage;
    private final boolean oneBuffer;
    private int turn;

    /** Starts to fill all buffers but one. Copies that were started before this land with the first. */
    public TileRing(Shared origin, TileIterator walk, int stages, Stream... streams) {
        this(origin, walk, stages, false, List.of(streams));
    }

    /** @param oneBuffer whether all streams share one buffer, so that no copy overlaps any work */
    public TileRing(Shared origin, TileIterator walk, int stages, boolean oneBuffer, List<Stream> streams) {
        this.oneBuffer = oneBuffer;
        this.ptx = origin.base().ptx();
        this.origin = origin;
        this.walk = walk;
        this.stages = oneBuffer ? 1 : stages;
        this.streams = streams;
        this.stage = ptx.of(0);
        while (ahead.size() < (buffers() == this.stages ? this.stages : this.stages + 1)) {
            ahead.add(walk.next());
        }
        for (int n = 0; n < buffers() - 1; n++) {
            fill(n % streams.size(), ptx.of(n / streams.size()), ahead.get(n / streams.size()));
        }
    }

    /** Makes tiles ready that stay beside a ring, and whose copies have been started. The ring's first barrier follows. */
    public static void prepare(Variant variant, OperandTile... residents) {
        if (residents[0].format().scaled()) {
            Ptx ptx = residents[0].origin().base().ptx();
            ptx.commitCopies();
            ptx.awaitCopies(0);
            List.of(residents).forEach(tile -> tile.prepare(variant.accessBytes()));
        }
    }

    /** Waits for the oldest buffer that is being filled, and so for all copies that were started before the ring. */
    public void await() {
        if (buffers() == 1) {
            ptx.commitCopies();
        }
        ptx.awaitCopies(Math.max(0, buffers() - 2));
        ptx.barrier();
    }

    /** Runs the body, which calls {@link #next} once for each stream, for each tile. Then shared memory is free. */
    public void forEach(Consumer<Step> body) {
        ptx.loop(() -> ahead.getFirst().exists(), () -> {
            body.accept(ahead.getFirst());
            for (int n = 0; n < ahead.size(); n++) {
                ahead.get(n).code().set((n + 1 < ahead.size() ? ahead.get(n + 1) : walk.next()).code());
            }
            if (stages > 1) {
                stage.set(stage.lt(stages - 1).select(stage.plus(1), 0));
            }
        });
        ptx.awaitCopies(0);
        ptx.barrier();
    }

    /** Waits for the next stream's tile and returns its buffer. The buffer before it starts to be filled anew. */
    public Shared next() {
        int stream = turn++ % streams.size();
        if (buffers() == 1) {
            ptx.barrier();
            fill(stream, stage, ahead.getFirst());
        }
        ptx.awaitCopies(Math.max(0, buffers() - 2));
        streams.get(stream).prepare.accept(buffer(stream, stage));
        ptx.barrier();
        if (stream > 0 && !oneBuffer) {
            fill(stream - 1, stage, ahead.get(stages));
        } else if (buffers() > 1) {
            fill(streams.size() - 1, stage.ge(1).select(stage.minus(1), stages - 1), ahead.get(stages - 1));
        }
        return buffer(stream, stage);
    }

    private void fill(int stream, I32 inStage, Step step) {
        streams.get(stream).load.accept(buffer(stream, inStage), step.start());
        ptx.commitCopies();
    }

    private Shared buffer(int stream, I32 inStage) {
        int before = streams.stream()
                .limit(oneBuffer ? 0 : stream)
                .mapToInt(Stream::bytes)
                .sum();
        return origin.plus(before * stages).plus(inStage.times(streams.get(stream).bytes));
    }

    private int buffers() {
        return oneBuffer ? 1 : stages * streams.size();
    }
}
