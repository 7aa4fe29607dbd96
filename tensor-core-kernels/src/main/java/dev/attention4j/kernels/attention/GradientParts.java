package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.GlobalRows;
import dev.attention4j.kernels.tile.SharedTile;

/**
 * What one block adds up for a tile of dQ, dK or dV, where too few tiles would leave the card idle. Each part has some
 * heads of the group and a piece of the walk. A row's parts lie side by side in float32, and are added in their order.
 *
 * @param part below {@link Scalar#PARTS}; of no meaning unless the variant has parts
 */
public record GradientParts(Variant variant, I32 part) {
    /** The floats of one part of a row. */
    public static int floats(Variant variant, Operand gradient) {
        return Accumulator.padded(variant.columns(gradient));
    }

    public static Operand holding(Operand gradient) {
        return Operand.valueOf(gradient + "_PARTS");
    }

    /** The part that a grid's tile stands for. */
    public static GradientParts of(Variant variant, I32 number) {
        return new GradientParts(variant, variant.has(Feature.PARTS) ? Scalar.PARTS.remainder(number) : number);
    }

    /** The tile of the gradient that a grid's tile is a part of. */
    public static I32 tile(Variant variant, I32 number) {
        return variant.has(Feature.PARTS) ? Scalar.PARTS.quotient(number) : number;
    }

    /** The first of a key head's query heads in this part, or with {@code next} of 1, the one after its last. */
    public I32 head(I32 keyHead, int next) {
        I32 group = Scalar.GROUP.asInt(part.ptx());
        if (!variant.has(Feature.PARTS)) {
            return keyHead.plus(next).times(group);
        }
        return keyHead.times(group)
                .plus(Scalar.HEAD_PARTS.quotient(
                        Scalar.SPLITS.quotient(part).plus(next).times(group)));
    }

    /** Narrows a walk that has not begun to this part's piece. */
    public TileIterator narrow(TileIterator walk) {
        if (variant.has(Feature.PARTS)) {
            walk.keepSplit(Scalar.SPLITS.remainder(part));
        }
        return walk;
    }

    /** Where the rows from {@code first} on go: to this part if there are parts, and else to the gradient itself. */
    public GlobalRows rows(Operand gradient, SequenceInfo sequence, I32 head, I32 first) {
        boolean queries = gradient == Operand.DQ;
        if (!variant.has(Feature.PARTS)) {
            return whole(gradient, sequence, head, first);
        }
        Operand parts = holding(gradient);
        Ptx ptx = sequence.ptx();
        I64 stride = parts.stride(ptx, Operand.ROW);
        Global start = parts.at(
                        sequence.batch(), head, first.plus(queries ? sequence.queryStart() : sequence.keyStart()))
                .plus(part, floats(variant, gradient) * Float.BYTES);
        return new GlobalRows(
                Element.FLOAT,
                row -> start.plus(row, stride),
                (queries ? sequence.queryLength() : sequence.keyLength()).minus(first),
                GlobalRows.UNBROKEN,
                stride,
                parts.stride(ptx, Operand.COLUMN),
                SharedTile.CHUNK_BYTES);
    }

    /** The rows of the gradient itself. */
    public static GlobalRows whole(Operand gradient, SequenceInfo sequence, I32 head, I32 first) {
        return gradient == Operand.DQ
                ? new QueryTile(sequence, head, first, 0).rows(gradient)
                : sequence.keyRows(gradient, head).apply(first);
    }
}
