package dev.attention4j.cli;

import dev.attention4j.cli.bench.Status;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The rows of a long command. Each is announced as it comes, and all are published at the end, or on an interrupt. */
final class Measurements implements AutoCloseable {
    private final PrintWriter err;
    private final Consumer<List<Row>> publisher;
    private final Progress progress;
    private final List<Row> rows = new ArrayList<>();
    private final Thread onInterrupt = new Thread(this::interrupted);
    private boolean published;

    Measurements(PrintWriter err, int count, Consumer<List<Row>> publisher) {
        this.err = err;
        this.publisher = publisher;
        this.progress = new Progress(err, "measuring", count);
        Runtime.getRuntime().addShutdownHook(onInterrupt);
    }

    synchronized void add(Row row) {
        rows.add(row);
        if (!published && (row.has(Field.MEDIAN_MS) || Status.FAILED.isOf(row))) {
            progress.aside(() -> err.println(announcement(row)));
        }
        progress.step();
    }

    /** Takes the progress bar away while something else is printed. */
    void aside(Runnable print) {
        progress.aside(print);
    }

    synchronized List<Row> rows() {
        return List.copyOf(rows);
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
            progress.aside(() -> err.println("attn: interrupted; these are the " + rows.size() + " rows so far"));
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
            publisher.accept(rows());
        }
    }

    private static String announcement(Row row) {
        String tiling = Stream.of(Field.BLOCK_M, Field.BLOCK_N, Field.THREADS, Field.STAGES, Field.SPLITS)
                .filter(row::has)
                .map(row::text)
                .collect(Collectors.joining("/"));
        String outcome = row.has(Field.MEDIAN_MS)
                ? row.display(Field.MEDIAN_MS) + ", " + row.display(Field.TFLOPS) + " TFLOP/s, " + row.display(Field.TBPS) + " TB/s"
                : "failed: " + row.text(Field.REASON);
        return (row.text(Field.WORKLOAD) + " " + row.text(Field.PASS) + " on " + row.text(Field.DEVICE) + " " + tiling).strip()
                + ": " + outcome;
    }
}
