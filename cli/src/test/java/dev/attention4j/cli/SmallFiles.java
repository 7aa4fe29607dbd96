package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;

import dev.attention4j.Tensor;
import dev.attention4j.cli.files.Format;
import dev.attention4j.cli.files.StoredTensor;
import dev.attention4j.cli.files.TensorFile;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.io.TempDir;

/** Saves the inputs of small problems, and reads back their results. */
abstract class SmallFiles {
    @TempDir
    Path folder;

    final Map<String, Tensor> run(String flags, Path input) {
        Path output = folder.resolve("out.safetensors");
        attn("run --engine=cpu " + flags, input, "-o", output).succeeded();
        return TensorFile.open(output).entries().stream()
                .collect(Collectors.toMap(TensorFile.Entry::name, entry -> entry.read(StoredTensor::toTensor)));
    }

    final Path save(String name, Map<String, Tensor> tensors) {
        Path path = folder.resolve(name);
        Format.ofName(path).orElseThrow().write(path, new LinkedHashMap<>(tensors));
        return path;
    }

    static Tensor column(float... values) {
        return Tensor.of(values, values.length, 1);
    }
}
