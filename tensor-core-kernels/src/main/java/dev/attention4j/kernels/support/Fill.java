package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Sets every element of TARGET, with any strides, to FILLING. A block owns {@link #ROWS} rows of one head.
 *
 * @param elementBytes 2 or 4
 */
public record Fill(int elementBytes) implements KernelRecipe {
    public static final int ROWS = 64;

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_fill", 8);
        Grid.Place place = Grid.place(ptx.block());
        I32 first = place.tile().times(ROWS);
        I32 end = first.plus(ROWS).min(Operand.TARGET.size(ptx, Operand.ROW));
        I32 columns = Operand.TARGET.size(ptx, Operand.COLUMN);
        ptx.loop(
                first.plus(ptx.warp()),
                end,
                ptx.warps(),
                row -> ptx.loop(ptx.of(0), columns, Ptx.WARP, start -> {
                    I32 column = start.plus(ptx.lane());
                    Pred inside = column.lt(columns);
                    Operand.TARGET
                            .at(place.batch(), place.head(), row, column)
                            .store(elementBytes, inside, Scalar.FILLING.asInt(ptx));
                }));
        return ptx.finish(Arguments.BYTES, 0, 1);
    }
}
