package dev.attention4j.cli;

import dev.attention4j.Options;
import dev.attention4j.cli.bench.Bench;
import dev.attention4j.cli.bench.Workload;
import dev.attention4j.cli.input.Given;
import dev.attention4j.cli.input.Request;
import dev.attention4j.cli.report.Destinations;
import dev.attention4j.cli.report.Field;
import dev.attention4j.internal.plan.Planner;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "bench",
        description =
                "Check and time files or made-up problems, on every device unless some are named: time, FLOP/s and memory.")
final class BenchCommand extends Subcommand {
    /** A device that was not named is not made to run a call of more seconds than this. */
    private static final double PATIENCE = 5;

    private static final List<Field> COLUMNS = List.of(
            Field.WORKLOAD,
            Field.PASS,
            Field.ENGINE,
            Field.DEVICE,
            Field.BLOCK_M,
            Field.BLOCK_N,
            Field.BACKWARD_TILING,
            Field.MEDIAN_MS,
            Field.SPREAD,
            Field.TFLOPS,
            Field.TBPS,
            Field.SUMMARY_MS,
            Field.COMPILE_MS,
            Field.TRANSFER_MS,
            Field.MEMORY_BYTES,
            Field.CHUNKS,
            Field.STATUS,
            Field.KERNEL_MS,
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
    private TilingFlags tiling = new TilingFlags();

    @Option(names = "--baseline", description = "Add a row for plain attention that stores its scores, on the host.")
    private boolean baseline;

    @Option(names = "--profile", description = "Add each kernel's share of a call, by the device's own clock.")
    private boolean profile;

    @Mixin
    private ResultFlags results = new ResultFlags();

    @Override
    boolean run() {
        Request request = meaning.applyTo(tiling.applyTo(Options.defaults()));
        List<Workload> workloads =
                selection.select(madeUp.workloads(files, request, this::say), w -> w.label() + " " + w.pass());
        Destinations destinations = results.destinations(out(), COLUMNS, Given.files(files));
        if (results.onlyLists()) {
            destinations.publish(workloads.stream().map(Workload::row).toList());
            return true;
        }
        List<UnaryOperator<Options>> places = devices.isEmpty() ? DeviceListFlags.all() : devices.named();
        places.forEach(place -> Planner.INSTALLED.requireDevice(place.apply(request.options())));
        double patience = devices.isEmpty() ? PATIENCE : Double.POSITIVE_INFINITY;
        int count = workloads.size() * (places.size() + (baseline ? 1 : 0));
        try (Bench bench = results.bench(Planner.INSTALLED);
                var rows = new Measurements(err(), count, destinations)) {
            for (Workload workload : workloads) {
                for (UnaryOperator<Options> place : places) {
                    rows.add(bench.measure(workload.withOptions(place), patience, profile));
                }
                if (baseline) {
                    rows.add(bench.baseline(workload, 2 * PATIENCE));
                }
            }
            return rows.finish(bench);
        }
    }
}
