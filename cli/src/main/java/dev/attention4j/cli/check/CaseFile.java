package dev.attention4j.cli.check;

import static dev.attention4j.cli.files.BadFileException.quote;

import dev.attention4j.AttentionException;
import dev.attention4j.Engine;
import dev.attention4j.RefusalException;
import dev.attention4j.Tensor;
import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.files.StoredTensor;
import dev.attention4j.cli.files.TensorFile;
import dev.attention4j.cli.input.Execution;
import dev.attention4j.cli.input.Given;
import dev.attention4j.cli.input.Request;
import dev.attention4j.internal.check.Finding;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.check.Verifier;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.problem.Slot;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

/**
 * A file of inputs, with the right results as {@code expected.NAME}, and in its metadata the flags as {@code args} and
 * the largest absolute errors as {@code tolerance.NAME}. One with no expected results is held against the reference.
 */
public record CaseFile(Path path, TensorFile file) {
    private static final String EXPECTED = "expected.";

    /** What results hold beforehand, so that an element left unwritten shows. */
    private static final float UNWRITTEN = 12_345;

    public static CaseFile open(Path path) {
        if (Files.isDirectory(path)) {
            throw new BadFileException(
                    path + (Files.isReadable(path) ? ": holds no .safetensors or .npz file" : ": permission denied"));
        }
        return new CaseFile(path, TensorFile.open(path));
    }

    public String args() {
        return file.metadata().getOrDefault("args", "");
    }

    public Verdict verify(Request request, boolean forwardOnly, Consumer<String> messages) {
        List<TensorFile.Entry> inputs = file.entries().stream()
                .filter(entry -> !entry.name().startsWith(EXPECTED))
                .filter(entry -> !(forwardOnly && Given.isForBackward(entry.name())))
                .toList();
        List<TensorFile.Entry> expected = file.entries().stream()
                .filter(entry -> entry.name().startsWith(EXPECTED))
                .filter(entry -> !(forwardOnly && entry.name().startsWith(EXPECTED + "d")))
                .toList();
        if (inputs.isEmpty()) {
            throw new BadFileException(path + ": holds no inputs");
        }
        Given given = Given.of(inputs, request, messages);
        if (expected.isEmpty()) {
            return Verifier.INSTALLED.verify(given.inputs(), given.options());
        }
        Engine engine = given.options().engine();
        try {
            var execution = new Execution(given);
            engine = execution.plan().engine();
            execution.views().values().forEach(result -> Copier.fill(result, UNWRITTEN));
            execution.run();
            List<Finding> findings = new ArrayList<>();
            expected.forEach(
                    entry -> findings.add(entry.read(stored -> compare(entry.name(), stored, execution.results()))));
            return Verdict.of(engine, findings);
        } catch (RefusalException refusal) {
            return new Verdict(Verdict.Status.REFUSED, engine, String.join("; ", refusal.reasons()), List.of());
        } catch (AttentionException fault) {
            return new Verdict(Verdict.Status.FAILED, engine, String.valueOf(fault.getMessage()), List.of());
        }
    }

    /** An expected NaN or infinity must be met exactly. */
    private Finding compare(String entryName, StoredTensor stored, Map<String, Tensor> results) {
        String name = entryName.substring(EXPECTED.length());
        Tensor result = results.get(name);
        Tensor wanted = stored.toTensor();
        if (result == null || !Arrays.equals(result.shape(), wanted.shape())) {
            throw new BadFileException(
                    "is " + stored + ", but the inputs give " + (result == null ? "no such result" : result));
        }
        double tolerance = tolerance(name);
        float[] actual = result.toFloatArray();
        float[] expected = wanted.toFloatArray();
        var worst =
                Finding.none(name.startsWith("dtable.") ? Slot.DTABLES : Slot.valueOf(name.toUpperCase(Locale.ROOT)));
        for (int n = 0; n < actual.length; n++) {
            worst = worst.orWorse(n, actual[n], expected[n], tolerance);
        }
        return worst;
    }

    private double tolerance(String name) {
        String text = file.metadata().getOrDefault("tolerance." + name, "");
        if (!text.matches("(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?")) {
            throw new BadFileException("needs a number as tolerance." + name + " in the metadata, not " + quote(text));
        }
        return Double.parseDouble(text);
    }
}
