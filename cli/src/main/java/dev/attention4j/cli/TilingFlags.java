package dev.attention4j.cli;

import dev.attention4j.Options;
import dev.attention4j.Tiling;
import java.util.Arrays;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The flags that override the planner. */
final class TilingFlags {
    @Option(names = "--block-m", paramLabel = "N", description = "The queries in a tile.")
    private int blockM;

    @Option(names = "--block-n", paramLabel = "N", description = "The keys in a tile.")
    private int blockN;

    @Option(names = "--threads", paramLabel = "N", description = "The threads of a work group, or the CPU's workers.")
    private int threads;

    @Option(names = "--stages", paramLabel = "N", description = "The tiles of keys in flight at once.")
    private int stages;

    @Option(names = "--splits", paramLabel = "N", description = "The parts into which a sequence's keys are divided.")
    private int splits;

    @Option(
            names = "--backward-tiling",
            paramLabel = "M,N[,THREADS[,STAGES]]",
            converter = BackwardTiling.class,
            description = "Backward's tiles, apart from forward's; 0 leaves one to the planner.")
    private Tiling backward = Tiling.AUTO;

    @Option(names = "--fastest", description = "Let backward sum in an order that varies, where that is faster.")
    private boolean fastest;

    @Option(names = "--memory-limit", paramLabel = "BYTES", description = "Run in chunks that take no more than this.")
    private Long memoryLimit;

    Options applyTo(Options base) {
        Options options = base.withTiling(new Tiling(blockM, blockN, threads, stages, splits))
                .withBackwardTiling(backward)
                .withRepeatable(!fastest);
        return memoryLimit == null ? options : options.withMemoryLimit(memoryLimit);
    }

    private static final class BackwardTiling implements ITypeConverter<Tiling> {
        @Override
        public Tiling convert(String word) {
            if (!word.matches("\\d{1,9}([,x/]\\d{1,9}){1,3}")) {
                throw new TypeConversionException("'" + word + "' is not M,N or M,N,THREADS or M,N,THREADS,STAGES");
            }
            int[] parts = Arrays.copyOf(
                    Arrays.stream(word.split("[,x/]"))
                            .mapToInt(Integer::parseInt)
                            .toArray(),
                    4);
            return new Tiling(parts[0], parts[1], parts[2], parts[3], 0);
        }
    }
}
