package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.DropoutMask;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Completes each row's {@link RowStatistics} before backward. A block owns {@link #ROWS} queries of one head, and four
 * lanes share a row. The order of summation does not depend on the tensors' alignment.
 */
public record Delta(Variant variant) implements KernelRecipe {
    public static final int ROWS = 64;

    private static final int ROW_LANES = 4;
    private static final int CHUNK = 8;

    @Override
    public Kernel build() {
        var ptx = new Ptx("attention_delta", ROWS * ROW_LANES / Ptx.WARP);
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        var query = new Query(
                place.head(), place.tile().times(ROWS).plus(ptx.thread().div(ROW_LANES)));
        complete(sequence, query);
        return ptx.finish(Arguments.BYTES, 0, 1);
    }

    /** Four neighbouring lanes complete a row's statistics in device memory, and each gets them. */
    public RowStatistics complete(SequenceInfo sequence, Query query) {
        Ptx ptx = sequence.ptx();
        I32 lane = ptx.lane().rem(ROW_LANES);
        RowStatistics saved = RowStatistics.load(sequence, query);
        F32 sum = ptx.of(0f);
        for (int start = 0; start < variant.valueSize(); start += ROW_LANES * CHUNK) {
            I32 column = lane.times(CHUNK).plus(start);
            List<F32> out = chunk(sequence, Operand.OUT, query, column);
            List<F32> dout = chunk(sequence, Operand.DOUT, query, column);
            for (int n = 0; n < CHUNK; n++) {
                sum = out.get(n).fma(dout.get(n), sum);
            }
        }

        Global statistics = sequence.row(Operand.STATISTICS, query);
        Pred stores = lane.eq(0).and(query.index().lt(sequence.queryLength()));
        F32 delta = sum.acrossLanes(ROW_LANES - 1, F32::plus);
        statistics.plus(RowStatistics.DELTA_OFFSET).store(8, stores, delta, delta);
        Optional<DropoutMask.RowKey> rowKey = saved.rowKey().map(_ -> DropoutMask.rowKey(sequence, query));
        rowKey.ifPresent(key -> statistics
                .plus(RowStatistics.ROW_KEY_OFFSET)
                .store(16, stores, key.low(), key.high(), key.low(), key.high()));
        return new RowStatistics(saved.reference(), saved.logFactor(), delta, rowKey);
    }

    /** Eight elements of a row, with zeros for those that do not exist. */
    private List<F32> chunk(SequenceInfo sequence, Operand operand, Query query, I32 column) {
        Global row = sequence.row(operand, query);
        Pred exists = query.index().lt(sequence.queryLength());
        boolean padded = 2 * variant.valueSize() % variant.accessBytes() != 0;
        List<F32> elements = new ArrayList<>();
        while (elements.size() < CHUNK) {
            I32 first = column.plus(elements.size());
            I32[] words = row.plus(first, operand.stride(sequence.ptx(), Operand.COLUMN))
                    .load(variant.accessBytes(), exists.and(first.lt(variant.valueSize())));
            for (int n = 0; n < variant.accessBytes() / 2; n++) {
                F32 element = variant.type().widen(words[n / 2].shr(n % 2 * 16));
                elements.add(padded ? first.lt(variant.valueSize() - n).select(element, 0) : element);
            }
        }
        return elements;
    }
}
