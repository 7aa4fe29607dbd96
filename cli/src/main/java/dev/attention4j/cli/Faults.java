package dev.attention4j.cli;

import dev.attention4j.AttentionException;
import dev.attention4j.RefusalException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.function.BooleanSupplier;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns whatever goes wrong into one message and an exit status. */
record Faults(PrintWriter err, BooleanSupplier wantsStackTrace) {
    int misuse(ParameterException e) {
        err.println("attn: " + e.getMessage());
        UnmatchedArgumentException.printSuggestions(e, err);
        err.println("Try '" + e.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
        return ExitCode.USAGE;
    }

    int report(Throwable fault) {
        err.println("attn: " + describe(fault));
        if (wantsStackTrace.getAsBoolean()) {
            fault.printStackTrace(err);
        }
        return fault instanceof IllegalArgumentException || fault instanceof TypeConversionException
                ? ExitCode.USAGE
                : ExitCode.SOFTWARE;
    }

    /** A pipe whose reader has seen enough, as head has, is not worth a message. */
    int lostOutput(String cause) {
        if (!cause.equals("Broken pipe")) {
            err.println("attn: cannot write to standard output: " + cause);
        }
        return ExitCode.SOFTWARE;
    }

    private static String describe(Throwable fault) {
        return switch (fault) {
            case RefusalException refusal
            when refusal.reasons().size() > 1 ->
                refusal.getMessage().replace(": " + String.join("; ", refusal.reasons()), ":\n  ")
                        + String.join("\n  ", refusal.reasons());
            case IllegalArgumentException _, TypeConversionException _, AttentionException _, UncheckedIOException _ ->
                fault.getMessage();
            case OutOfMemoryError _ ->
                "out of memory: " + fault.getMessage() + "; use a smaller problem, or raise -Xmx in ATTN_OPTS";
            default -> "unexpected " + fault + "; --stack-trace shows where";
        };
    }
}
