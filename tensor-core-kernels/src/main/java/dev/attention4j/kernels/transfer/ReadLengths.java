package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Makes the {@linkplain SequenceInfo#entry entries} of sequences from lengths and offsets that lie on the card. Whatever
 * those hold, every sequence lies inside its tensors, and starts no sooner than the one before. It is one warp.
 *
 * <p>The tensors, each along axis 0, are entries with the longest lengths, the entries to write, and then those that are
 * present of kv_lengths, q_offsets and kv_offsets. The numbers are the tokens of q and of k; whether the offset follows
 * the lengths; and how far the band reaches to the left and to the right, up to 2³⁰.
 *
 * @param chained see {@link Ptx#joinChain}
 */
public record ReadLengths(boolean chained) implements KernelRecipe {
    private static final int TENSORS = 5;

    /** The rows of one sequence along a length axis. */
    private record Stretch(I32 start, I32 length) {}

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_read_lengths", 1);
        if (chained) {
            ptx.joinChain();
        }
        var bounds = new Strided(ptx, 0);
        I32 lastQuery = ptx.of(0);
        I32 lastKey = ptx.of(0);
        ptx.loop(ptx.of(0), bounds.size(0), Ptx.WARP, first -> {
            Pred exists = first.plus(ptx.lane()).lt(bounds.size(0));
            I32 batch = first.plus(ptx.lane()).min(bounds.size(0).minus(1));
            I32[] spans = bounds.at(batch).load(16);
            I32[] reach = bounds.at(batch).plus(16).load(16);
            Stretch queries = read(new Strided(ptx, 3), batch, number(ptx, 0), lastQuery, spans[0], spans[1]);
            Stretch keys = read(new Strided(ptx, 4), batch, number(ptx, 1), lastKey, spans[2], spans[3]);
            var lengths = new Strided(ptx, 2);
            I32 keyLength = lengths.exists().select(ClampIndices.read(lengths, keys.length, batch), keys.length);
            Pred follows = number(ptx, 2).ne(0);
            I32 offset = follows.select(keyLength.minus(queries.length), reach[2]);
            I32 low = follows.select(offset.minus(number(ptx, 3)), reach[0]);
            I32 high = follows.select(offset.plus(number(ptx, 4)), reach[1]);
            Global entry = new Strided(ptx, 1).at(batch);
            entry.store(16, exists, queries.start, queries.length, keys.start, keyLength);
            I32 least = queries.length.negate();
            entry.plus(16)
                    .store(
                            16,
                            exists,
                            low.max(least).min(keyLength),
                            high.max(least).min(keyLength),
                            offset,
                            reach[3]);
        });
        return ptx.finish(Parameters.bytes(TENSORS, 5), 0, 1);
    }

    /** Reads a sequence's rows from offsets, if there are any. {@code last} carries the highest offset so far. */
    private static Stretch read(Strided offsets, I32 batch, I32 tokens, I32 last, I32 start, I32 longest) {
        Ptx ptx = batch.ptx();
        I32 end = ClampIndices.read(offsets, tokens, batch.plus(1)).max(last);
        for (int distance = 1; distance < Ptx.WARP; distance *= 2) {
            end = end.max(end.fromLane(ptx.lane().minus(distance).max(0)));
        }
        I32 before =
                ptx.lane().eq(0).select(last, end.fromLane(ptx.lane().minus(1).max(0)));
        last.set(end.fromLane(ptx.of(Ptx.WARP - 1)));
        return new Stretch(
                offsets.exists().select(before, start),
                offsets.exists().select(end.minus(before).min(longest), longest));
    }

    private static I32 number(Ptx ptx, int index) {
        return ptx.intParameter(Parameters.bytes(TENSORS, index));
    }
}
