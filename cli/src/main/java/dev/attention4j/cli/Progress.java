package dev.attention4j.cli;

import java.io.Console;
import java.io.PrintWriter;
import java.util.Optional;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;

/** A progress bar on standard error, which leaves no trace. */
final class Progress implements AutoCloseable {
    private static final int WIDTH = 78;
    private static final int REDRAW_MILLIS = 200;

    private final PrintWriter err;
    private final Optional<ProgressBar> bar;

    /** Starts a bar for so many steps; for none it draws nothing. */
    Progress(PrintWriter err, String task, int steps) {
        this.err = err;
        this.bar = steps > 0 ? Optional.of(start(task, steps)) : Optional.empty();
    }

    static Progress onTerminal(PrintWriter err, String task, int steps) {
        boolean watched = Optional.ofNullable(System.console())
                .filter(Console::isTerminal)
                .isPresent();
        return new Progress(err, task, watched ? steps : 0);
    }

    void step() {
        bar.ifPresent(ProgressBar::step);
    }

    /** Takes the bar away while something else is printed. */
    synchronized void aside(Runnable print) {
        bar.ifPresent(_ -> draw(" ".repeat(WIDTH)));
        print.run();
    }

    @Override
    public void close() {
        bar.ifPresent(ProgressBar::close);
        aside(() -> {});
    }

    private ProgressBar start(String task, int steps) {
        return new ProgressBarBuilder()
                .setTaskName(task)
                .setInitialMax(steps)
                .setStyle(ProgressBarStyle.ASCII)
                .setUpdateIntervalMillis(REDRAW_MILLIS)
                .continuousUpdate()
                .setConsumer(new DelegatingProgressBarConsumer(this::draw, WIDTH))
                .build();
    }

    private synchronized void draw(String line) {
        err.print(line + "\r");
        err.flush();
    }
}
