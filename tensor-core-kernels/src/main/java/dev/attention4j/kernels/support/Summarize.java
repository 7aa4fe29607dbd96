package dev.attention4j.kernels.support;

import static dev.attention4j.kernels.attention.Summary.BLOCK;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.Summary;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.Arrays;

/**
 * Makes the {@link Summary} of the dense mask in SOURCE. Each warp owns one block, and a thread block {@link #WARPS} of
 * them side by side; the {@link Grid} has the mask's sequences and heads, and those runs row by row. The table is
 * contiguous. A partial block's number is its place in the table plus 2, so warps need not agree on anything.
 *
 * @param aligned whether the mask's rows are contiguous and start at multiples of 16 bytes
 */
public record Summarize(boolean aligned) implements KernelRecipe {
    public static final int WARPS = 8;

    /** The words of a block that each lane makes. */
    private static final int WORDS = Summary.BLOCK_BYTES / Integer.BYTES / Ptx.WARP;

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_summarize", WARPS);
        Grid.Place place = Grid.place(ptx.block());
        I32 row = Scalar.COLUMN_TILES.quotient(place.tile());
        I32 column = Scalar.COLUMN_TILES.remainder(place.tile()).times(WARPS).plus(ptx.warp());
        ptx.exitIf(column.ge(Operand.SUMMARY.size(ptx, Operand.COLUMN)));

        Global head = Operand.SOURCE.at(place.batch(), place.head());
        I32 firstQuery = row.times(BLOCK);
        I32 firstKey = column.times(BLOCK);
        I32[] words = new I32[WORDS];
        Arrays.setAll(words, _ -> ptx.of(0));
        if (aligned) {
            ptx.either(
                    Operand.SOURCE.size(ptx, Operand.COLUMN).ge(firstKey.plus(BLOCK)),
                    () -> readChunks(head, firstQuery, firstKey, words),
                    () -> readBytes(head, firstQuery, firstKey, words));
        } else {
            readBytes(head, firstQuery, firstKey, words);
        }
        write(words, place.batch(), place.head(), row, column);
        return ptx.finish(Arguments.BYTES, 0, 4);
    }

    /** Four lanes read a row, 16 keys each, and two neighbours then make one word. */
    private static void readChunks(Global head, I32 firstQuery, I32 firstKey, I32[] words) {
        I32 lane = firstKey.ptx().lane();
        Global first = head.plus(firstKey.plus(lane.rem(4).times(16)), 1);
        I32[][] chunks = new I32[2 * WORDS][];
        Arrays.setAll(
                chunks,
                n -> clamped(first, Operand.ROW, firstQuery.plus(lane.div(4)).plus(8 * n))
                        .load(16));
        Pred even = lane.and(1).eq(0);
        for (int n = 0; n < WORDS; n++) {
            I32 upper = nonZeroBytes(chunks[2 * n]);
            I32 lower = nonZeroBytes(chunks[2 * n + 1]);
            I32 received = even.select(lower, upper).fromPartner(1);
            words[n].set(
                    even.select(upper, received).or(even.select(received, lower).shl(16)));
        }
    }

    /** The whole warp reads one word at a time, with any strides. Past the mask's edge its last key repeats. */
    private static void readBytes(Global head, I32 firstQuery, I32 firstKey, I32[] words) {
        Ptx ptx = firstKey.ptx();
        ptx.loop(ptx.of(0), ptx.of(Ptx.WARP), 1, owner -> {
            Global column =
                    clamped(head, Operand.COLUMN, firstKey.plus(keyOf(owner)).plus(ptx.lane()));
            I32[] bytes = new I32[WORDS];
            Arrays.setAll(
                    bytes,
                    n -> clamped(column, Operand.ROW, firstQuery.plus(queryOf(owner, n)))
                            .load(1)[0]);
            for (int n = 0; n < WORDS; n++) {
                words[n].set(ptx.lane().eq(owner).select(bytes[n].ne(0).ballot(), words[n]));
            }
        });
    }

    private static void write(I32[] words, I32... block) {
        Ptx ptx = words[0].ptx();
        Pred anyTrue = Arrays.stream(words).reduce(I32::or).orElseThrow().ne(0).inAnyLane();
        Pred anyFalse =
                Arrays.stream(words).reduce(I32::and).orElseThrow().ne(-1).inAnyLane();
        I32 place = block[0];
        for (int axis = 1; axis < block.length; axis++) {
            place = place.times(Operand.SUMMARY.size(ptx, axis)).plus(block[axis]);
        }
        I32 entry = anyTrue.select(anyFalse.select(place.plus(Summary.FULL + 1), Summary.FULL), Summary.HIDDEN);
        Operand.SUMMARY.at(block).store(Integer.BYTES, ptx.lane().eq(0), entry);
        for (int n = 0; n < WORDS; n++) {
            Summary.word(entry, queryOf(ptx.lane(), n), keyOf(ptx.lane()))
                    .store(Integer.BYTES, anyTrue.and(anyFalse), words[n]);
        }
    }

    /** The query, within the block, of a lane's word {@code n}. */
    private static I32 queryOf(I32 lane, int n) {
        return lane.and(1).times(8).plus(lane.div(4)).plus(16 * n);
    }

    /** The first key, within the block, of a lane's words. */
    private static I32 keyOf(I32 lane) {
        return lane.and(2).times(16);
    }

    private static Global clamped(Global start, int axis, I32 index) {
        Ptx ptx = index.ptx();
        return start.plus(index.min(Operand.SOURCE.size(ptx, axis).minus(1)), Operand.SOURCE.stride(ptx, axis));
    }

    /** One bit for each of 16 bytes. */
    private static I32 nonZeroBytes(I32[] chunk) {
        I32 bits = chunk[0].ptx().of(0);
        for (int n = 0; n < chunk.length; n++) {
            I32 tops = chunk[n].and(0x7F7F7F7F).plus(0x7F7F7F7F).or(chunk[n]).and(0x80808080);
            bits = bits.or(tops.times(0x00204081).shr(28).shl(4 * n));
        }
        return bits;
    }
}
