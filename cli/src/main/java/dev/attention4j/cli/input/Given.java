package dev.attention4j.cli.input;

import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.files.TensorFile;
import dev.attention4j.internal.problem.Call;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** The validated inputs and options of a call, read from files, and the axes that were added to make them 4-D. */
public record Given(Inputs inputs, NamedTables tables, Lift lift) {
    /**
     * Reads arguments of the form {@code FILE} or {@code NAME=FILE}.
     *
     * @param messages takes each note and warning
     * @throws BadFileException naming the file, the tensor and the cause
     */
    public static Given read(List<String> arguments, Request request, Consumer<String> messages) {
        return of(entries(arguments), request, messages);
    }

    /** Takes the tensors of files that are already open. */
    public static Given of(List<TensorFile.Entry> entries, Request request, Consumer<String> messages) {
        var tensors = new NamedTensors(
                entries.stream()
                        .filter(entry -> !NamedTables.isTable(entry.name()))
                        .toList(),
                messages);
        NamedTables tables = NamedTables.of(entries, request, messages);
        String files = entries.stream().map(e -> e.file().toString()).distinct().collect(Collectors.joining(", "));
        return BadFileException.at(files, () -> {
            Given given = tensors.assemble(request.valueSize(), tables);
            tensors.warnOfAmbiguousMask(Call.of(given.inputs, given.options(), given.gradients())
                    .problem()
                    .batch());
            return given;
        });
    }

    /** Returns the files that some arguments name, without opening them. */
    public static List<Path> files(List<String> arguments) {
        return arguments.stream().map(InputArguments::file).toList();
    }

    /** Returns whether only backward reads a tensor of this name. */
    public static boolean isForBackward(String name) {
        return Role.named(name).filter(Role.BACKWARD::contains).isPresent();
    }

    static List<TensorFile.Entry> entries(List<String> arguments) {
        return arguments.stream()
                .flatMap(a -> InputArguments.entries(a).stream())
                .toList();
    }

    public Options options() {
        return tables.options();
    }

    /** Returns every gradient if there is a dout, and otherwise none. */
    public Set<Gradient> gradients() {
        return inputs.dout().isPresent() ? Call.allGradients(inputs, options()) : Set.of();
    }
}
