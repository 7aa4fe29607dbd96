package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;

/**
 * Copies rows of 16-bit elements from SOURCE into the pages of TARGET. Two ints in PLACES give each row's page and its
 * place there. A block owns one row of one head, and the {@link Grid} has a tile for each row.
 */
public record Append() implements KernelRecipe {
    public static final int PLACE_BYTES = 2 * Integer.BYTES;

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_append", 2);
        Grid.Place place = Grid.place(ptx.block());
        I32[] where =
                Operand.PLACES.address(ptx).plus(place.tile(), PLACE_BYTES).load(PLACE_BYTES);
        Global source = Operand.SOURCE.at(place.batch(), place.head(), place.tile());
        Global target = Operand.TARGET.at(where[0], place.head(), where[1]);
        I32 columns = Operand.TARGET.size(ptx, Operand.COLUMN);
        ptx.loop(ptx.of(0), columns, ptx.threads(), start -> {
            I32 column = start.plus(ptx.thread());
            Pred inside = column.lt(columns);
            target.plus(column, 2).store(2, inside, source.plus(column, 2).load(2, inside));
        });
        return ptx.finish(Arguments.BYTES, 0, 1);
    }
}
