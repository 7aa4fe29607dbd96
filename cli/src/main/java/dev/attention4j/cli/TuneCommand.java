package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Options;
import dev.attention4j.Tiling;
import dev.attention4j.cli.bench.Bench;
import dev.attention4j.cli.bench.Choices;
import dev.attention4j.cli.bench.Conclusion;
import dev.attention4j.cli.bench.Decision;
import dev.attention4j.cli.bench.TilingSweep;
import dev.attention4j.cli.bench.Workload;
import dev.attention4j.cli.input.Given;
import dev.attention4j.cli.report.Destinations;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.tuning.Tuning;
import dev.attention4j.internal.tuning.TuningFile;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "tune",
        description = "Check and race the tilings of files or made-up problems, and save those that clearly win.")
final class TuneCommand extends Subcommand {
    private static final List<Field> COLUMNS = List.of(
            Field.WORKLOAD,
            Field.PASS,
            Field.DEVICE,
            Field.BLOCK_M,
            Field.BLOCK_N,
            Field.THREADS,
            Field.THREAD_BLOCK,
            Field.STAGES,
            Field.SPLITS,
            Field.DEFAULT,
            Field.MEDIAN_MS,
            Field.NOISE,
            Field.TFLOPS,
            Field.PREDICTED_MS,
            Field.COMPILE_MS,
            Field.LOCAL_BYTES,
            Field.REGISTERS,
            Field.OCCUPANCY,
            Field.TILES_VISITED,
            Field.STATUS,
            Field.REASON);

    @Parameters(paramLabel = "INPUT", description = "Files, as for attn run, in place of a made-up problem.")
    private List<String> files = new ArrayList<>();

    @Mixin
    private WorkloadFlags madeUp = new WorkloadFlags();

    @Mixin
    private MeaningFlags meaning = new MeaningFlags();

    @Mixin
    private SelectionFlags selection = new SelectionFlags();

    @Mixin
    private DeviceListFlags devices = new DeviceListFlags();

    @Mixin
    private CardFlag card = new CardFlag();

    @Option(names = "--block-m", paramLabel = "VALUES", description = "Numbers and ranges, such as 16,64..256.")
    private Choices blockM = Choices.ANY;

    @Option(names = "--block-n", paramLabel = "VALUES", description = "Likewise.")
    private Choices blockN = Choices.ANY;

    @Option(names = "--threads", paramLabel = "VALUES", description = "Likewise.")
    private Choices threads = Choices.ANY;

    @Option(names = "--stages", paramLabel = "VALUES", description = "Likewise.")
    private Choices stages = Choices.ANY;

    @Option(names = "--splits", paramLabel = "VALUES", description = "Likewise.")
    private Choices splits = Choices.ANY;

    @Option(
            names = "--budget",
            paramLabel = "SECONDS",
            description = "The time for each problem's sweep. Default: no limit.")
    private double budget = Double.POSITIVE_INFINITY;

    @Option(names = "--fastest", description = "Sweep the backward that may sum in an order that varies.")
    private boolean fastest;

    @Option(names = "--no-save", description = "Leave the tuning file as it is.")
    private boolean noSave;

    @Mixin
    private ResultFlags results = new ResultFlags();

    @Override
    boolean run() {
        require(budget >= 0, () -> "--budget must not be negative, but is " + budget);
        require(!card.isGiven() || results.onlyLists(), () -> "--card needs --list, since nothing can run on it");
        List<Workload> workloads = selection.select(
                madeUp.workloads(files, meaning.applyTo(Options.defaults().withRepeatable(!fastest)), this::say),
                w -> w.label() + " " + w.pass());
        require(
                results.onlyLists()
                        || noSave
                        || workloads.stream().noneMatch(w -> w.options().isBatchInvariant()),
                () ->
                        "--batch-invariant calls read no tuning file, since a tiling for each shape would change their bits; add --no-save");
        Destinations destinations = results.destinations(out(), COLUMNS, Given.files(files));
        try (Bench bench = results.bench(card.planner())) {
            List<TilingSweep> sweeps = sweeps(bench, workloads);
            List<Row> listed =
                    sweeps.stream().flatMap(sweep -> sweep.rows().stream()).toList();
            if (results.onlyLists()) {
                destinations.publish(listed);
                return true;
            }
            Optional<TuningFile> file = noSave ? Optional.empty() : Optional.of(TuningFile.standard());
            try (var rows = new Measurements(err(), listed.size(), destinations)) {
                for (TilingSweep sweep : sweeps) {
                    Decision<Tiling> decision = sweep.run(budget, rows::add);
                    rows.revise(sweep.rows());
                    rows.aside(() -> new Conclusion(sweep, file, this::say).draw(decision));
                }
                return rows.finish(bench);
            }
        }
    }

    private Tuning saved() {
        try {
            return new Tuning(TuningFile.standard().read());
        } catch (IllegalArgumentException e) {
            say("warning: nothing can be saved: " + e.getMessage());
            noSave = true;
            return new Tuning(Map.of());
        }
    }

    private List<TilingSweep> sweeps(Bench bench, List<Workload> workloads) {
        var ranges = new TilingSweep.Ranges(blockM, blockN, threads, stages, splits);
        Tuning tuned = saved();
        List<UnaryOperator<Options>> places = devices.isEmpty() ? List.of(UnaryOperator.identity()) : devices.named();
        return workloads.stream()
                .flatMap(workload -> places.stream()
                        .map(place -> new TilingSweep(
                                bench, workload.withOptions(place).withOptions(card::applyTo), ranges, tuned)))
                .toList();
    }
}
