package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.cli.bench.Machine;
import dev.attention4j.cli.check.SpotCheck;
import dev.attention4j.cli.files.Format;
import dev.attention4j.cli.files.OutputFiles;
import dev.attention4j.cli.input.Execution;
import dev.attention4j.cli.input.Given;
import dev.attention4j.cli.report.Units;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.reference.Naive;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "run", description = "Compute attention on tensor files, and the gradients if there is a dout.")
final class RunCommand extends Subcommand {
    private static final long LARGEST_WEIGHTS_BYTES = 2L << 30;

    /** The reference takes some seconds for this many products; a larger problem is checked by samples. */
    private static final double MOST_PRODUCTS_JUDGED = 1 << 29;

    @Parameters(
            arity = "1..*",
            paramLabel = "INPUT",
            description =
                    "A .safetensors or .npz file of tensors named q, k, v, mask, bias and so on, or NAME=FILE.npy.")
    private List<String> files;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "A .safetensors or .npz file for out, lse and the gradients, or a .npy file for out alone.")
    private Path output;

    @Option(names = "--check", description = "Print the engine, the time, and the error against the float64 reference.")
    private boolean check;

    @Option(names = "--weights", description = "Also write the attention weights, for looking at a small problem.")
    private boolean weights;

    @Mixin
    private MeaningFlags meaning = new MeaningFlags();

    @Mixin
    private PlaceFlags place = new PlaceFlags();

    @Override
    boolean run() {
        checkOutput();
        Given given = Given.read(files, meaning.applyTo(place.options()), this::say);
        var execution = new Execution(given);
        SequencedMap<String, Tensor> results = new LinkedHashMap<>(execution.results());
        require(
                results.containsKey("out") || output == null || format() != Format.NPY,
                () -> "a .npy file holds only out, and total_out leaves only gradients; use .npz or .safetensors");
        if (weights) {
            results.put(
                    "weights",
                    given.lift()
                            .lowerScores(
                                    weights(execution.problem()), given.inputs().q()));
        }
        long start = System.nanoTime();
        execution.run();
        double milliseconds = (System.nanoTime() - start) / 1e6;
        boolean right = !check || report(execution, milliseconds);
        if (right && output != null) {
            write(results);
        }
        return right;
    }

    private void checkOutput() {
        require(output != null || (check && !weights), () -> "name an output with -o FILE, or use --check alone");
        if (output != null) {
            require(
                    Format.ofName(output).isPresent(),
                    () -> output + ": an output must end in .safetensors, .npz or .npy");
            require(
                    !weights || format() != Format.NPY,
                    () -> "a .npy file holds only out; for --weights, use .npz or .safetensors");
            OutputFiles.check(List.of(output), Given.files(files));
        }
    }

    private Format format() {
        return Format.ofName(output).orElseThrow();
    }

    private static Tensor weights(Problem problem) {
        long[] shape = problem.extent().toArray();
        double bytes = Arrays.stream(shape).asDoubleStream().reduce(Float.BYTES, (a, b) -> a * b);
        long limit = Math.min(LARGEST_WEIGHTS_BYTES, Machine.host().memoryBytes() / 2);
        require(
                bytes <= (double) limit,
                () -> "--weights would take " + Units.bytes(bytes) + " for " + Arrays.toString(shape)
                        + ", and the limit is " + Units.bytes((double) limit)
                        + "; give fewer batches, heads or queries");
        Tensor weights = Tensor.allocate(DataType.FLOAT32, shape);
        Naive.weights(problem, weights);
        return weights;
    }

    private boolean report(Execution execution, double milliseconds) {
        Problem problem = execution.problem();
        boolean whole = SpotCheck.products(problem) <= MOST_PRODUCTS_JUDGED;
        List<Finding> findings =
                whole ? new Judge(problem).judge(execution.views()) : SpotCheck.of(problem, execution.views());
        var verdict = Verdict.of(execution.plan().engine(), findings);
        Map<?, Double> errors = findings.stream()
                .filter(finding -> whole || finding.largestError() > 0)
                .collect(Collectors.toMap(Finding::slot, Finding::largestError, Math::max, TreeMap::new));
        out().println("engine  " + execution.plan());
        out().println("time    " + Units.time(milliseconds) + " for this first call, with compiling and copying");
        out().println("error   "
                + errors.entrySet().stream()
                        .map(error -> error.getKey() + " " + Units.error(error.getValue()))
                        .collect(Collectors.joining(", "))
                + " against float64" + (whole ? "" : " on sampled rows") + ": " + Units.percent(verdict.share())
                + " of what is allowed");
        if (verdict.status() == Verdict.Status.FAILED) {
            say("the check failed, and nothing is written: " + verdict.message());
        }
        return verdict.status() == Verdict.Status.PASSED;
    }

    private void write(SequencedMap<String, Tensor> results) {
        Format format = format();
        if (format == Format.NPY && results.containsKey("dq")) {
            say("warning: a .npy file holds only out; for the gradients, use .npz or .safetensors");
        }
        if (results.values().stream().anyMatch(result -> format.storedAs(result.type()) != result.type())) {
            say("note: NumPy has no bf16, so " + output + " gets f32");
        }
        format.write(output, results);
    }
}
