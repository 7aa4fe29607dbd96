package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.GlobalRows;
import java.util.List;

/**
 * Copies SOURCE to TARGET, of which one has rows that are aligned and padded with zeros. A thread owns eight columns, and
 * the {@link Grid} has as many {@link #tiles} as a head needs.
 *
 * @param sourceBytes the widest access to the source, as for {@link GlobalRows}
 */
public record Repack(Element type, int columns, int sourceBytes, int targetBytes) implements KernelRecipe {
    private static final int WARPS = 8;
    private static final int CHUNK = 8;

    public long tiles(long rows) {
        return Math.ceilDiv(rows * Math.ceilDiv(columns, CHUNK), WARPS * Ptx.WARP);
    }

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_repack", WARPS);
        Grid.Place place = Grid.place(ptx.block());
        I32 chunk = place.tile().times(ptx.threads()).plus(ptx.thread());
        I32 row = chunk.div(Math.ceilDiv(columns, CHUNK));
        I32 column = chunk.rem(Math.ceilDiv(columns, CHUNK)).times(CHUNK);
        List<F32> values = rows(Operand.SOURCE, place, sourceBytes)
                .row(row, column, columns)
                .load(0, CHUNK);
        rows(Operand.TARGET, place, targetBytes).row(row, column, columns).store(0, values.toArray(F32[]::new));
        return ptx.finish(Arguments.BYTES, 0, 1);
    }

    private GlobalRows rows(Operand operand, Grid.Place place, int accessBytes) {
        Ptx ptx = place.tile().ptx();
        return new GlobalRows(
                type,
                row -> operand.at(place.batch(), place.head(), row),
                operand.size(ptx, Operand.ROW),
                GlobalRows.UNBROKEN,
                operand.stride(ptx, Operand.ROW),
                operand.stride(ptx, Operand.COLUMN),
                accessBytes);
    }
}
