package dev.attention4j.cli.bench;

import dev.attention4j.Coverage;
import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.plan.Route;
import java.util.Map;

/** What a plan says before anything runs, as fields of a row. */
public final class Plans {
    private Plans() {}

    public static Row row(Route route) {
        Row row = Machine.row(route.device())
                .with(row(route.tiling()))
                .with(Field.KERNEL, route.kernel())
                .with(Field.CHUNKS, route.chunks())
                .with(Field.MEMORY_BYTES, route.memoryBytes());
        if (route.problem().isEmpty()) {
            return row;
        }
        Estimate estimate = route.target().backend().estimate(route.problem(), route.device(), route.tiling());
        return row.with(Field.THREAD_BLOCK, estimate.threadBlock())
                .with(Field.LOCAL_BYTES, estimate.localBytes())
                .with(Field.PREDICTED_MS, 1000 * estimate.seconds());
    }

    public static long visited(Map<Coverage, Long> counts) {
        return counts.get(Coverage.FULL) + counts.get(Coverage.PARTIAL);
    }

    static Row row(Tiling tiling) {
        return Row.EMPTY
                .with(Field.BLOCK_M, tiling.blockM())
                .with(Field.BLOCK_N, tiling.blockN())
                .with(Field.THREADS, tiling.threads())
                .with(Field.STAGES, tiling.stages())
                .with(Field.SPLITS, tiling.splits());
    }
}
