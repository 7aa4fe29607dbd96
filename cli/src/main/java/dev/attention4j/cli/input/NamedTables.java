package dev.attention4j.cli.input;

import static dev.attention4j.cli.files.BadFileException.quote;

import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.files.StoredTensor;
import dev.attention4j.cli.files.TensorFile.Entry;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Consumer;

/** The tensors named {@code table.NAME}, and the options whose functions read them. */
public record NamedTables(Options options, SequencedMap<String, Tensor> trained) {
    private static final String PREFIX = "table.";

    /** Reads files that hold nothing else, for a made-up problem. */
    public static NamedTables read(List<String> arguments, Request request, Consumer<String> messages) {
        List<Entry> entries = Given.entries(arguments);
        entries.stream().filter(entry -> !isTable(entry.name())).findFirst().ifPresent(entry -> {
            throw new BadFileException(
                    "give either input files or a --shape, beside which files may hold only tables, but there is "
                            + entry);
        });
        return of(entries, request, messages);
    }

    /** Takes those of some entries that are tables. */
    static NamedTables of(List<Entry> entries, Request request, Consumer<String> messages) {
        Map<String, Entry> found = new LinkedHashMap<>();
        for (Entry entry : entries.stream().filter(it -> isTable(it.name())).toList()) {
            Entry first = found.putIfAbsent(entry.name().substring(PREFIX.length()), entry);
            if (first != null) {
                throw new BadFileException(
                        entry + ": " + quote(entry.name()) + " is given twice, first in " + first.file());
            }
        }
        Map<String, Tensor> tables = new LinkedHashMap<>();
        found.forEach((name, entry) -> tables.put(name, entry.read(StoredTensor::toTensor)));
        Options options = request.functions().applyTo(request.options(), tables);
        found.keySet().removeAll(FunctionTexts.tablesOf(options));
        found.values().stream()
                .limit(NamedTensors.MOST_WARNINGS)
                .forEach(entry ->
                        messages.accept("warning: " + entry + " is read by no --score or --visible, and is ignored"));
        SequencedMap<String, Tensor> trained = new LinkedHashMap<>();
        options.score()
                .ifPresent(score ->
                        FunctionTexts.trained(score, tables).forEach(name -> trained.put(name, tables.get(name))));
        return new NamedTables(options, trained);
    }

    static boolean isTable(String name) {
        return name.startsWith(PREFIX);
    }

    /** Returns a tensor like each trained table, under the name of its gradient. */
    SequencedMap<String, Tensor> newGradients() {
        SequencedMap<String, Tensor> gradients = new LinkedHashMap<>();
        trained.forEach(
                (name, table) -> gradients.put("d" + PREFIX + name, Tensor.allocate(table.type(), table.shape())));
        return gradients;
    }
}
