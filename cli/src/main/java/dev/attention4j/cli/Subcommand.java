package dev.attention4j.cli;

import java.io.PrintWriter;
import java.util.concurrent.Callable;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** A command whose results go to standard output, and whose messages go to standard error. */
abstract class Subcommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    /** Does the work, and returns whether every check passed. Bad input is an {@link IllegalArgumentException}. */
    abstract boolean run();

    @Override
    public final Integer call() {
        return run() ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    final PrintWriter out() {
        return spec.commandLine().getOut();
    }

    final PrintWriter err() {
        return spec.commandLine().getErr();
    }

    final void say(String message) {
        err().println("attn: " + message);
    }
}
