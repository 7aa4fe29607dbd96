package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.cli.bench.Bench;
import dev.attention4j.cli.bench.Workload;
import dev.attention4j.cli.report.Json;
import dev.attention4j.internal.plan.Planner;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Scanner;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** Our side of the races in {@code bench/peers}. Between its turns it leaves the device to the others. */
@Command(
        name = "turns",
        hidden = true,
        description = {
            "Time made-up problems when told to. For each it prints a line of JSON with the outcome of its check.",
            "Then each line 'UNTIMED TIMED' of seconds gets one with a timing. An empty line moves on."
        })
final class TurnsCommand extends Subcommand {
    @Parameters(paramLabel = "INPUT", description = "Files with the tables of the functions.")
    private List<String> files = new ArrayList<>();

    @Mixin
    private WorkloadFlags madeUp = new WorkloadFlags();

    @Mixin
    private MeaningFlags meaning = new MeaningFlags();

    @Mixin
    private SelectionFlags selection = new SelectionFlags();

    @Mixin
    private PlaceFlags place = new PlaceFlags();

    @Override
    boolean run() {
        List<Workload> workloads = selection.select(
                madeUp.workloads(files, meaning.applyTo(place.options()), this::say), w -> w.label() + " " + w.pass());
        var orders = new Scanner(System.in, StandardCharsets.UTF_8);
        try (var bench = new Bench(Planner.INSTALLED, OptionalDouble.empty())) {
            for (Workload workload : workloads) {
                bench.takeTurns(workload, () -> next(orders), row -> {
                    out().println(Json.line(row));
                    out().flush();
                });
            }
        }
        return true;
    }

    private static Optional<Bench.Order> next(Scanner orders) {
        require(orders.hasNextLine(), () -> "the input ended before the last problem");
        String line = orders.nextLine().strip();
        require(
                line.matches("|\\d{1,4}(\\.\\d+)? \\d{1,4}(\\.\\d+)?"),
                () -> "'" + line + "' is neither empty nor two numbers of seconds");
        String[] seconds = line.split(" ", -1);
        return line.isEmpty()
                ? Optional.empty()
                : Optional.of(new Bench.Order(Double.parseDouble(seconds[0]), Double.parseDouble(seconds[1])));
    }
}
