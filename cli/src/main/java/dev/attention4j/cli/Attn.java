package dev.attention4j.cli;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Layout;
import dev.attention4j.cli.bench.Choices;
import dev.attention4j.cli.bench.Machine;
import dev.attention4j.cli.bench.MaskPattern;
import dev.attention4j.cli.bench.MixedStep;
import dev.attention4j.cli.bench.Preset;
import dev.attention4j.cli.bench.ScaleKind;
import dev.attention4j.cli.bench.Shape;
import dev.attention4j.cli.bench.TimedPass;
import dev.attention4j.cli.report.Style;
import dev.attention4j.internal.plan.NamedCard;
import java.io.PrintWriter;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The {@code attn} command. */
@Command(
        name = "attn",
        description = "Exact flash attention, forward and backward.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Attn.Version.class,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100,
        footer = "%nExit status: 0 for success, 1 for a failed check or a fault, 2 for bad input or usage.",
        subcommands = {
            RunCommand.class,
            ExplainCommand.class,
            VerifyCommand.class,
            BenchCommand.class,
            TuneCommand.class,
            ReportCommand.class,
            TurnsCommand.class,
            DevicesCommand.class,
            AutoComplete.GenerateCompletion.class
        })
public final class Attn {
    @Option(names = "--stack-trace", scope = ScopeType.INHERIT, description = "Show where a fault arose.")
    private boolean stackTrace;

    private Attn() {}

    public static void main(String[] arguments) {
        Locale.setDefault(Locale.ROOT);
        System.getProperties().putIfAbsent("java.util.logging.SimpleFormatter.format", "attn: warning: %5$s%n");
        System.getProperties().putIfAbsent("java.awt.headless", "true");
        var out = new StandardOutput();
        System.exit(execute(
                new PrintWriter(out, true, System.out.charset()),
                out::failure,
                new PrintWriter(System.err, true, System.err.charset()),
                arguments));
    }

    /** Runs a command line, and returns its exit status. */
    static int execute(PrintWriter out, PrintWriter err, String... arguments) {
        return execute(out, Optional::empty, err, arguments);
    }

    private static int execute(
            PrintWriter out, Supplier<Optional<String>> outFailure, PrintWriter err, String... arguments) {
        var attn = new Attn();
        var faults = new Faults(err, () -> attn.stackTrace);
        CommandLine line = withConverters(new CommandLine(attn))
                .setOut(out)
                .setErr(err)
                .setParameterExceptionHandler((e, _) -> faults.misuse(e))
                .setExecutionExceptionHandler((e, _, _) -> faults.report(e));
        try {
            int status = line.execute(arguments);
            return out.checkError() ? faults.lostOutput(outFailure.get().orElse("the disk may be full")) : status;
        } catch (OutOfMemoryError | LinkageError | InternalError e) {
            return faults.report(e);
        } finally {
            err.flush();
        }
    }

    static CommandLine withConverters(CommandLine line) {
        return line.setExpandAtFiles(false)
                .setOverwrittenOptionsAllowed(true)
                .registerConverter(Engine.class, Words.among(Engine.values()))
                .registerConverter(Layout.class, Words.among(Layout.values()))
                .registerConverter(DataType.class, Words.among(Words.Types.values()))
                .registerConverter(TimedPass.class, Words.among(TimedPass.values()))
                .registerConverter(Preset.class, Words.among(Preset.values()))
                .registerConverter(MaskPattern.class, Words.among(MaskPattern.values()))
                .registerConverter(Style.class, Words.among(Style.values()))
                .registerConverter(
                        NamedCard.class, word -> Words.among(NamedCard.values()).convert(word.replaceAll("[ _-]", "")))
                .registerConverter(Choices.class, Words.parsed(Choices::parse))
                .registerConverter(MixedStep.class, Words.parsed(MixedStep::parse))
                .registerConverter(ScaleKind.class, Words.among(ScaleKind.values()))
                .registerConverter(Shape.class, Words::shape);
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"attn " + Machine.version()};
        }
    }
}
