package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Options;
import dev.attention4j.cli.bench.FileWorkload;
import dev.attention4j.cli.bench.Keys;
import dev.attention4j.cli.bench.MadeUpWorkload;
import dev.attention4j.cli.bench.MaskPattern;
import dev.attention4j.cli.bench.MixedStep;
import dev.attention4j.cli.bench.Preset;
import dev.attention4j.cli.bench.ScaleKind;
import dev.attention4j.cli.bench.Shape;
import dev.attention4j.cli.bench.TimedPass;
import dev.attention4j.cli.bench.Workload;
import dev.attention4j.cli.input.NamedTables;
import dev.attention4j.cli.input.Request;
import dev.attention4j.internal.problem.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The flags that make problems up. Each list of values multiplies the problems of the shapes and presets. */
final class WorkloadFlags {
    private static final Shape DEFAULT_SHAPE = Shape.of(1, 8, 2048, 64);

    @Option(
            names = "--shape",
            paramLabel = "B,H,L,D",
            description = "Batch, heads, length and head size. May be repeated.")
    private List<Shape> shapes = new ArrayList<>();

    @Option(names = "--preset", split = ",", paramLabel = "PRESET", description = "Some of ${COMPLETION-CANDIDATES}.")
    private List<Preset> presets = new ArrayList<>();

    @Option(names = "--batch", split = ",", paramLabel = "N", description = "In place of B.")
    private List<Integer> batches = new ArrayList<>();

    @Option(names = "--heads", split = ",", paramLabel = "N", description = "In place of H.")
    private List<Integer> heads = new ArrayList<>();

    @Option(names = "--length", split = ",", paramLabel = "N", description = "In place of L.")
    private List<Integer> lengths = new ArrayList<>();

    @Option(names = "--head-size", split = ",", paramLabel = "N", description = "In place of D.")
    private List<Integer> headSizes = new ArrayList<>();

    @Option(names = "--kv-heads", split = ",", paramLabel = "N", description = "The heads of k and v. Default: H.")
    private List<Integer> kvHeads = new ArrayList<>();

    @Option(names = "--kv-length", split = ",", paramLabel = "N", description = "The keys. Default: L.")
    private List<Integer> kvLengths = new ArrayList<>();

    @Option(
            names = "--dtype",
            split = ",",
            paramLabel = "TYPE",
            completionCandidates = Words.Types.class,
            description =
                    "Some of ${COMPLETION-CANDIDATES}; under the last two, q is bf16. Default: f32, or the preset's.")
    private List<DataType> types = new ArrayList<>();

    @Option(
            names = "--kv-dtype",
            split = ",",
            paramLabel = "TYPE",
            completionCandidates = Words.Types.class,
            description = "Another type for k and v.")
    private List<DataType> keyTypes = new ArrayList<>();

    @Option(
            names = "--kv-scales",
            split = ",",
            paramLabel = "KIND",
            description = "In 8 bits, a scale for each: ${COMPLETION-CANDIDATES}. Default: tensor.")
    private List<ScaleKind> scales = new ArrayList<>();

    @Option(
            names = "--step",
            paramLabel = "STEP",
            description =
                    "Packed queries, in place of B and the lengths, such as 2048@4096+63x1@100..32000: each part is [COUNTx]QUERIES@KEYS[..KEYS]. May be repeated.")
    private List<MixedStep> steps = new ArrayList<>();

    @Option(names = "--mask", split = ",", paramLabel = "KIND", description = "A full mask: ${COMPLETION-CANDIDATES}.")
    private List<MaskPattern> masks = new ArrayList<>();

    @Option(names = "--page-size", split = ",", paramLabel = "N", description = "Keep keys in pages; 0 is contiguous.")
    private List<Integer> pageSizes = new ArrayList<>();

    @Option(
            names = "--pass",
            split = ",",
            paramLabel = "PASS",
            description = "forward, backward, or both as one. Default: forward, or that of the preset or the files.")
    private List<TimedPass> passes = new ArrayList<>();

    /** Returns whether a shape or a preset is given. */
    boolean namesProblem() {
        return !shapes.isEmpty() || !presets.isEmpty();
    }

    /**
     * Returns the problem of some files in each pass that is asked for, or else those that the flags make up, for which files
     * hold only tables.
     */
    List<Workload> workloads(List<String> files, Request request, Consumer<String> messages) {
        if (files.isEmpty() || namesProblem()) {
            return List.copyOf(
                    workloads(NamedTables.read(files, request, messages).options(), request.valueSize()));
        }
        require(!variesProblem(), () -> "files have their own sizes, types and masks; use --shape");
        return FileWorkload.read(files, request, passes, messages);
    }

    boolean namesPass() {
        return !passes.isEmpty();
    }

    /** Returns whether a flag is given that only changes a shape or a preset. */
    boolean variesProblem() {
        return !Stream.of(
                        batches, heads, lengths, headSizes, kvHeads, kvLengths, types, keyTypes, scales, steps, masks,
                        pageSizes)
                .allMatch(List::isEmpty);
    }

    /** Returns every problem, once all are known to be valid. */
    private List<MadeUpWorkload> workloads(Options options, OptionalInt valueSize) {
        require(
                steps.isEmpty() || (batches.isEmpty() && lengths.isEmpty() && kvLengths.isEmpty()),
                () -> "--step gives the batch and the lengths; leave out --batch, --length and --kv-length");
        Stream<MadeUpWorkload> all = Stream.concat(
                (namesProblem() ? shapes : List.of(DEFAULT_SHAPE))
                        .stream().map(shape -> MadeUpWorkload.of(shape, DataType.FLOAT32, options)),
                presets.stream().flatMap(preset -> preset.workloads(options).stream()));
        all = resize(all, batches, Shape::withBatch);
        all = resize(all, heads, Shape::withHeads);
        all = resize(all, headSizes, Shape::withHeadSize);
        all = resize(all, lengths, Shape::withLength);
        all = resize(all, kvHeads, Shape::withKvHeads);
        all = resize(all, kvLengths, Shape::withKvLength);
        all = vary(all, types, MadeUpWorkload::withType);
        all = varyKeys(all, keyTypes, Keys::withType);
        all = varyKeys(all, scales, Keys::withScales);
        all = varyKeys(all, valueSize.stream().boxed().toList(), Keys::withValueSize);
        all = varyKeys(all, steps, Keys::withStep);
        all = varyKeys(all, masks, Keys::withMask);
        all = varyKeys(all, pageSizes, Keys::withPageSize);
        List<MadeUpWorkload> workloads =
                vary(all, passes, MadeUpWorkload::withPass).distinct().toList();
        workloads.forEach(w -> Call.of(w.outline(), w.options(), w.gradients()));
        return workloads;
    }

    private static Stream<MadeUpWorkload> resize(
            Stream<MadeUpWorkload> all, List<Integer> sizes, BiFunction<Shape, Integer, Shape> with) {
        return vary(all, sizes, (workload, size) -> workload.withShape(shape -> with.apply(shape, size)));
    }

    private static <T> Stream<MadeUpWorkload> varyKeys(
            Stream<MadeUpWorkload> all, List<T> values, BiFunction<Keys, T, Keys> with) {
        return vary(all, values, (workload, value) -> workload.withKeys(keys -> with.apply(keys, value)));
    }

    private static <T> Stream<MadeUpWorkload> vary(
            Stream<MadeUpWorkload> all, List<T> values, BiFunction<MadeUpWorkload, T, MadeUpWorkload> with) {
        return values.isEmpty()
                ? all
                : all.flatMap(workload -> values.stream().map(value -> with.apply(workload, value)));
    }
}
