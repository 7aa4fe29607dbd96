package dev.attention4j.cli;

import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.cli.input.FunctionTexts;
import dev.attention4j.cli.input.Request;
import java.util.Optional;
import java.util.OptionalInt;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The flags that say what is computed. */
final class MeaningFlags {
    @Option(names = "--causal", description = "Hide the keys after each query's position.")
    private boolean causal;

    @Option(
            names = "--window",
            paramLabel = "LEFT,RIGHT",
            converter = Window.class,
            description = "Show only so many keys on each side of a query's position; -1 is no limit.")
    private Sides window = new Sides(Options.NO_LIMIT, Options.NO_LIMIT);

    @Option(
            names = "--query-offset",
            paramLabel = "N",
            description = "The position of the first query. Default: keys less queries. PyTorch's is_causal is 0.")
    private Long queryOffset;

    @Option(names = "--scale", paramLabel = "S", description = "The factor of each dot product. Default: 1/sqrt(D).")
    private Double scale;

    @Option(names = "--softcap", paramLabel = "C", description = "Replace each score s by C * tanh(s / C).")
    private Double softcap;

    @Option(
            names = "--score",
            paramLabel = "EXPRESSION",
            description =
                    "Replace each score by a Java expression of s, b, h, p, j and the tensors table.NAME, such as 's+rel[h][p-j]'.")
    private String score;

    @Option(
            names = "--visible",
            paramLabel = "EXPRESSION",
            description = "Hide the keys for which an expression of b, h, p, j and tables is false.")
    private String visible;

    @Option(names = "--dropout", paramLabel = "P", description = "Drop this share of the weights.")
    private double dropout;

    @Option(
            names = "--seed",
            paramLabel = "N",
            description = "The seed of dropout, and of the preset random. Default: 0.")
    private long seed;

    @Option(names = "--layout", paramLabel = "bhsd|bshd", description = "The order of axes. Default: bhsd.")
    private Layout layout = Layout.BHSD;

    @Option(
            names = "--value-size",
            paramLabel = "N",
            description = "Latent attention: there is no v, and the values are the first N elements of each key.")
    private Integer valueSize;

    @Option(names = "--batch-invariant", description = "Give a token the same bits in any batch, chunk or page size.")
    private boolean batchInvariant;

    /** Reads the flags in a case file's {@code args}. */
    static MeaningFlags parse(String words) {
        var flags = new MeaningFlags();
        try {
            Attn.withConverters(new CommandLine(flags))
                    .parseArgs(words.isBlank() ? new String[0] : words.strip().split("\\s+"));
        } catch (CommandLine.ParameterException e) {
            throw new IllegalArgumentException("the args in its metadata are wrong: " + e.getMessage(), e);
        }
        return flags;
    }

    Request applyTo(Options base) {
        Options options = base.withCausal(causal)
                .withWindow(window.left, window.right)
                .withDropout(dropout, seed)
                .withLayout(layout)
                .withBatchInvariant(batchInvariant);
        options = queryOffset == null ? options : options.withQueryOffset(queryOffset);
        options = scale == null ? options : options.withScale(scale);
        options = softcap == null ? options : options.withSoftcap(softcap);
        return new Request(
                options,
                valueSize == null ? OptionalInt.empty() : OptionalInt.of(valueSize),
                new FunctionTexts(Optional.ofNullable(score), Optional.ofNullable(visible)));
    }

    private record Sides(long left, long right) {}

    private static final class Window implements CommandLine.ITypeConverter<Sides> {
        @Override
        public Sides convert(String word) {
            long[] sides = Words.integers(word, "LEFT,RIGHT");
            return new Sides(sides[0], sides[1]);
        }
    }
}
