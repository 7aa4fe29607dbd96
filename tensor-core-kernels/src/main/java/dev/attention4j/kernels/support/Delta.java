package dev.attention4j.kernels.support;

import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.DropoutMask;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.KernelRecipe;
import dev.attention4j.kernels.attention.OnlineSoftmax;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Query;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.Residual;
import dev.attention4j.kernels.attention.RowStatistics;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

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
        Ptx ptx = variant.newKernel("attention_delta", ROWS * ROW_LANES / Ptx.WARP);
        Grid.Place place = Grid.place(ptx.block());
        var sequence = SequenceInfo.load(variant, place.batch());
        var query = new Query(
                place.head(), place.tile().times(ROWS).plus(ptx.thread().div(ROW_LANES)));
        complete(sequence, query, Optional.empty());
        return ptx.finish(Arguments.BYTES, 0, 1);
    }

    /**
     * Four neighbouring lanes complete a row's statistics in device memory, and each gets them.
     *
     * @param doutAt finds a column of the row's dout in shared memory, if it is there
     */
    public RowStatistics complete(SequenceInfo sequence, Query query, Optional<Function<I32, Shared>> doutAt) {
        Ptx ptx = sequence.ptx();
        I32 lane = ptx.lane().rem(ROW_LANES);
        Pred exists = query.index().lt(sequence.queryLength());
        boolean total = variant.has(Feature.TOTAL);
        RowStatistics saved = total ? ofTotal(sequence, query, exists) : RowStatistics.load(sequence, query);
        F32 sum = ptx.of(0f);
        for (int start = 0; start < variant.valueSize(); start += ROW_LANES * CHUNK) {
            I32 column = lane.times(CHUNK).plus(start);
            var chunk = new RowChunk(sequence, query, column);
            List<F32> out = total ? chunk.floats(Operand.TOTAL_OUT) : chunk.unroundedOut();
            List<F32> dout = doutAt.map(chunk::inSharedMemory).orElseGet(() -> chunk.elements(Operand.DOUT));
            for (int n = 0; n < CHUNK; n++) {
                sum = chunk.withoutPadding(n, out.get(n).fma(dout.get(n), sum), sum);
            }
        }

        Global statistics = sequence.row(Operand.STATISTICS, query);
        Pred stores = lane.eq(0).and(exists);
        Pred hasDlse = Operand.DLSE.address(ptx).base().ne(0);
        F32 delta = sum.acrossLanes(ROW_LANES - 1, F32::plus)
                .minus(Element.FLOAT.load(sequence.row(Operand.DLSE, query), exists.and(hasDlse)));
        if (total) {
            statistics.store(8, stores, saved.reference(), saved.logFactor());
        }
        statistics.plus(RowStatistics.DELTA_OFFSET).store(8, stores, delta, delta);
        Optional<DropoutMask.RowKey> rowKey =
                variant.has(Feature.DROPOUT) ? Optional.of(DropoutMask.rowKey(sequence, query)) : Optional.empty();
        rowKey.ifPresent(key -> statistics
                .plus(RowStatistics.ROW_KEY_OFFSET)
                .store(16, stores, key.low(), key.high(), key.low(), key.high()));
        return new RowStatistics(saved.reference(), saved.logFactor(), delta, rowKey);
    }

    /** What forward would have saved over all the keys. */
    private static RowStatistics ofTotal(SequenceInfo sequence, Query query, Pred exists) {
        F32 lse = Element.FLOAT.load(sequence.row(Operand.TOTAL_LSE, query), exists);
        F32 zero = sequence.ptx().of(0f);
        return new RowStatistics(
                new ScorePipeline(sequence).kept(OnlineSoftmax.finite(lse)), zero, zero, Optional.empty());
    }

    /** Eight columns of a query's row. Those that do not exist read as zeros, or as the row's padding. */
    private record RowChunk(SequenceInfo sequence, Query query, I32 column) {
        List<F32> floats(Operand operand) {
            return IntStream.range(0, CHUNK)
                    .mapToObj(n -> load(operand, n, Float.BYTES)[0].asFloat())
                    .toList();
        }

        List<F32> elements(Operand operand) {
            int size = sequence.variant().valueSize();
            return new QueryTile(sequence, query.head(), query.index(), 1)
                    .rows(operand)
                    .row(sequence.ptx().of(0), column, size)
                    .load(0, CHUNK);
        }

        List<F32> inSharedMemory(Function<I32, Shared> row) {
            I32[] pairs = row.apply(column).load(SharedTile.CHUNK_BYTES);
            return IntStream.range(0, CHUNK)
                    .mapToObj(n -> sequence.variant().type().widen(pairs[n / 2], n % 2))
                    .toList();
        }

        List<F32> unroundedOut() {
            List<F32> out = elements(Operand.OUT);
            return sequence.variant().isSplit() ? out : restored(out);
        }

        /** The first value, or the second if column {@code n} is padding. */
        F32 withoutPadding(int n, F32 inside, F32 outside) {
            int size = sequence.variant().valueSize();
            boolean padded = sequence.variant().type().bytes()
                            * size
                            % sequence.variant().accessBytes()
                    != 0;
            return padded ? column.lt(size - n).select(inside, outside) : inside;
        }

        private List<F32> restored(List<F32> out) {
            int bytes = sequence.variant().accessBytes();
            List<F32> values = new ArrayList<>();
            while (values.size() < CHUNK) {
                I32[] words = load(Operand.RESIDUAL, values.size(), bytes);
                for (int n = 0; n < bytes / 2; n++) {
                    values.add(Residual.restore(out.get(values.size()), words[n / 2], n % 2));
                }
            }
            return values;
        }

        private I32[] load(Operand operand, int n, int bytes) {
            Pred exists = query.index()
                    .lt(sequence.queryLength())
                    .and(column.lt(sequence.variant().valueSize() - n));
            return sequence.element(operand, query, column.plus(n)).load(bytes, exists);
        }
    }
}
