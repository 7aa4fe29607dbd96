package dev.attention4j.cli.bench;

import dev.attention4j.Coverage;
import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.plan.Route;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a plan says before anything runs, as fields of a row. */
public final class Plans {
    private Plans() {}

    /** Returns the same for a timed pass. The tiling of a row is that of its pass, and for both of them forward's. */
    static Row row(Route route, TimedPass pass) {
        return pass == TimedPass.BACKWARD
                ? row(route)
                        .with(row(route.backwardTiling().orElseThrow()))
                        .without(Field.BACKWARD_TILING, Field.THREAD_BLOCK, Field.LOCAL_BYTES)
                : row(route);
    }

    public static Row row(Route route) {
        Row row = Machine.row(route.device())
                .with(row(route.tiling()))
                .with(Field.KERNEL, route.kernel())
                .with(Field.CHUNKS, route.chunks())
                .with(Field.MEMORY_BYTES, route.memoryBytes());
        if (route.problem().isEmpty()) {
            return row;
        }
        row = route.backwardTiling()
                .map(Plans::flag)
                .map(flag -> Row.EMPTY.with(Field.BACKWARD_TILING, flag))
                .orElse(Row.EMPTY)
                .with(row);
        Estimate estimate = route.target().backend().estimate(route.problem(), route.device(), route.tiling());
        return row.with(Field.THREAD_BLOCK, estimate.threadBlock())
                .with(Field.LOCAL_BYTES, estimate.localBytes())
                .with(Field.PREDICTED_MS, 1000 * estimate.seconds());
    }

    public static long visited(Map<Coverage, Long> counts) {
        return counts.get(Coverage.FULL) + counts.get(Coverage.PARTIAL);
    }

    /** Returns a row's tiling in short, such as {@code 128/64/256/2/1}. */
    public static String tiling(Row row) {
        return Stream.of(Field.BLOCK_M, Field.BLOCK_N, Field.THREADS, Field.STAGES, Field.SPLITS)
                .filter(row::has)
                .map(row::text)
                .collect(Collectors.joining("/"));
    }

    /** Returns backward's tiling as {@code --backward-tiling} takes it. */
    public static String flag(Tiling backward) {
        return backward.blockM() + "," + backward.blockN() + "," + backward.threads() + "," + backward.stages();
    }

    static Tiling blocks(Row row) {
        return Tiling.AUTO.withBlocks((int) row.number(Field.BLOCK_M).orElseThrow(), (int)
                row.number(Field.BLOCK_N).orElseThrow());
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
