package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.Optional;

/**
 * Divides new tokens by their scales, and writes them into 8-bit pages with the bits that the host would give them. The
 * tensors are the rows, as for {@link Append}; then the keys, {@code [tokens,heads,size,1]}, their pages and their scales;
 * then the same for values. A warp owns one head of one token.
 *
 * @param values absent if they are the start of the keys, whose scale they then share
 * @param ownScales whether each row gets the scale that fits its largest element; otherwise the scales are read
 * @param chained see {@link Ptx#joinChain}
 */
public record QuantizingAppend(
        Element keys, Optional<Element> values, Element stored, boolean ownScales, boolean chained)
        implements KernelRecipe {
    public static final int ROWS = 8;
    public static final int TENSORS = 7;

    private static final int KEYS = 1;
    private static final int VALUES = 4;
    private static final int INFINITY = Float.floatToRawIntBits(Float.POSITIVE_INFINITY);

    /** The fraction of a float has so many more bits than that of an e4m3, and its exponent so much more bias. */
    private static final int DROPPED_BITS = 20;

    private static final int EXTRA_BIAS = 120;

    /** One row on its way from a token to a page. */
    private record Row(Ptx ptx, I32 token, I32 head, I32 page, I32 place) {
        Global scale(int tensors) {
            return new Strided(ptx, tensors + 2).at(page, head, place);
        }

        /** Visits the columns a warp's width at a time. */
        void forEach(int tensors, Element type, Visitor visitor) {
            var tokens = new Strided(ptx, tensors);
            ptx.loop(ptx.of(0), tokens.size(2), Ptx.WARP, start -> {
                I32 column = start.plus(ptx.lane());
                Pred inside = column.lt(tokens.size(2));
                visitor.visit(column, inside, type.load(tokens.at(token, head, column), inside));
            });
        }
    }

    private interface Visitor {
        void visit(I32 column, Pred inside, F32 element);
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_quantizing_append", ROWS);
        if (chained) {
            ptx.joinChain();
        }
        var tokens = new Strided(ptx, KEYS);
        I32[] at = tokens.indices(ptx.block().times(ROWS).plus(ptx.warp()), 2);
        ptx.exitIf(at[0].ge(tokens.size(0)));
        I32[] where = new Strided(ptx, 0).at(at[0]).load(2 * Integer.BYTES);
        ptx.exitIf(where[0].lt(0));
        var row = new Row(ptx, at[0], at[1], where[0], where[1]);
        F32 scale = write(row, KEYS, keys);
        if (values.isPresent()) {
            write(row, VALUES, values.get());
        } else if (ownScales) {
            Element.FLOAT.store(row.scale(VALUES), ptx.lane().eq(0), scale);
        }
        return ptx.finish(Parameters.bytes(TENSORS, 0), 0, 1);
    }

    /** Writes a key or a value, and returns its scale. */
    private F32 write(Row row, int tensors, Element type) {
        F32 scale = ownScales ? fittingScale(row, tensors, type) : Element.FLOAT.load(row.scale(tensors));
        if (ownScales) {
            Element.FLOAT.store(row.scale(tensors), row.ptx.lane().eq(0), scale);
        }
        var pages = new Strided(row.ptx, tensors + 1);
        row.forEach(tensors, type, (column, inside, element) -> {
            F32 scaled = element.dividedBy(scale);
            I32 code = stored == Element.INT8 ? nearestInt8(row.ptx, scaled) : nearestE4m3(row.ptx, scaled);
            pages.at(row.page, row.head, row.place, column).store(1, inside, code);
        });
        return scale;
    }

    /** Returns the scale under which the largest finite element is the type's largest. */
    private F32 fittingScale(Row row, int tensors, Element type) {
        F32 top = row.ptx.of(0f).copy();
        row.forEach(
                tensors,
                type,
                (_, _, element) -> top.set(
                        top.max(element.abs().lt(Float.POSITIVE_INFINITY).select(element.abs(), 0))));
        return top.acrossLanes(Ptx.WARP - 1, F32::max)
                .dividedBy(row.ptx.of(largest()))
                .max(row.ptx.of(Float.MIN_NORMAL));
    }

    private float largest() {
        return stored == Element.INT8 ? Byte.MAX_VALUE : 448;
    }

    /** Adding 1.5·2²³ rounds to an integer, which is then the low byte. NaN becomes 0. */
    private I32 nearestInt8(Ptx ptx, F32 value) {
        F32 clamped = value.max(ptx.of((float) Byte.MIN_VALUE)).min(ptx.of(largest()));
        return isNumber(value).select(clamped.plus(0x1.8p23f).bits(), 0);
    }

    /** The instruction for this came only with sm_89. Adding 2¹⁴ rounds to the step of the subnormal numbers. */
    private I32 nearestE4m3(Ptx ptx, F32 value) {
        F32 magnitude = value.abs().min(ptx.of(largest()));
        I32 bits = magnitude.bits();
        I32 normal = bits.plus(bits.shr(DROPPED_BITS).and(1))
                .plus((1 << (DROPPED_BITS - 1)) - 1)
                .shr(DROPPED_BITS)
                .minus(EXTRA_BIAS << 3);
        I32 subnormal = magnitude.plus(0x1p14f).bits().and(0xF);
        I32 code = magnitude.lt(0x1p-6f).select(subnormal, normal);
        return isNumber(value).select(code.or(value.bits().shr(24).and(0x80)), 0x7F);
    }

    private static Pred isNumber(F32 value) {
        return value.bits().and(Integer.MAX_VALUE).lt(INFINITY + 1);
    }
}
