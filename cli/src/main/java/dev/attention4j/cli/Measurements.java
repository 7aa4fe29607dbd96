package dev.attention4j.cli;

import dev.attention4j.cli.bench.Bench;
import dev.attention4j.cli.bench.Plans;
import dev.attention4j.cli.bench.Status;
import dev.attention4j.cli.report.Destinations;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The rows of a long command. Each is announced as it comes, and all are published at the end, or on an interrupt. */
final class Measurements implements AutoCloseable {
    private final PrintWriter err;
    private final Progress progress;
    private final List<Row> rows = new ArrayList<>();
    private final Thread onInterrupt = new Thread(this::interrupted);
    private Destinations destinations;
    private boolean published;

    Measurements(PrintWriter err, int count, Destinations destinations) {
        this.err = err;
        this.destinations = destinations;
        this.progress = Progress.onTerminal(err, "measuring", count);
        Runtime.getRuntime().addShutdownHook(onInterrupt);
    }

    synchronized void add(Row row) {
        if (published) {
            return;
        }
        progress.step();
        rows.add(row);
        destinations.save(rows);
        if (Status.OK.isOf(row) || Status.FAILED.isOf(row)) {
            aside(() -> err.println(announcement(row)));
        }
    }

    /** Replaces the rows that came last, such as those of a sweep once it has raced. */
    synchronized void revise(List<Row> last) {
        if (!published) {
            rows.subList(rows.size() - last.size(), rows.size()).clear();
            rows.addAll(last);
            destinations.save(rows);
        }
    }

    /** Takes the progress bar away while something else is printed. */
    void aside(Runnable print) {
        progress.aside(print);
    }

    /**
     * Ends the work, with a measurement of each device's memory for the page's roofline if there is a page.
     *
     * @return whether no row failed
     * @throws IllegalArgumentException if every row was refused
     */
    boolean finish(Bench bench) {
        List<Row> roofs = destinations.page().isPresent() ? bench.memoryRoofs(rows) : List.of();
        synchronized (this) {
            destinations = destinations.withExtras(roofs);
        }
        if (!rows.isEmpty() && rows.stream().allMatch(Status.REFUSED::isOf)) {
            throw new IllegalArgumentException(
                    "nothing could run: " + rows.getFirst().text(Field.REASON));
        }
        return rows.stream().noneMatch(Status.FAILED::isOf);
    }

    @Override
    public void close() {
        try {
            publish();
        } finally {
            try {
                Runtime.getRuntime().removeShutdownHook(onInterrupt);
            } catch (IllegalStateException shuttingDown) {
                // The hook has run, or will find the rows published.
            }
        }
    }

    private synchronized void interrupted() {
        if (!published) {
            aside(() -> err.println("attn: interrupted; these are the " + rows.size() + " rows so far"));
        }
        try {
            publish();
        } catch (RuntimeException e) {
            err.println("attn: " + e.getMessage());
        }
    }

    private synchronized void publish() {
        if (!published) {
            published = true;
            progress.close();
            destinations.publish(ranked());
        }
    }

    /** Orders rows by workload and device as they first came, and within those from fast to slow. */
    private List<Row> ranked() {
        List<String> groups =
                rows.stream().map(Measurements::subject).distinct().toList();
        return rows.stream()
                .sorted(Comparator.comparingInt((Row row) -> groups.indexOf(subject(row)))
                        .thenComparingDouble(row -> row.number(Field.MEDIAN_MS).orElse(Double.POSITIVE_INFINITY)))
                .toList();
    }

    private static String subject(Row row) {
        return row.text(Field.WORKLOAD) + " " + row.text(Field.PASS) + " on " + row.text(Field.DEVICE);
    }

    private static String announcement(Row row) {
        String outcome = Status.OK.isOf(row)
                ? row.display(Field.MEDIAN_MS) + ", " + row.display(Field.TFLOPS) + ", " + row.display(Field.TBPS)
                : "failed: " + row.text(Field.REASON);
        return (subject(row) + " " + Plans.tiling(row)).strip() + ": " + outcome;
    }
}
