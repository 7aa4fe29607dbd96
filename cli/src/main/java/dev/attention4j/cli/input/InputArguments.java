package dev.attention4j.cli.input;

import static dev.attention4j.cli.files.BadFileException.quote;

import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.files.Format;
import dev.attention4j.cli.files.TensorFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The command line's ways to name tensors: {@code FILE}, and {@code NAME=FILE} for a file that holds one. */
final class InputArguments {
    private static final Pattern NAMED = Pattern.compile("(?s)((?:table\\.)?\\w+)=(.+)");

    private InputArguments() {}

    static List<TensorFile.Entry> entries(String argument) {
        Optional<MatchResult> named = named(argument);
        if (named.isPresent()) {
            return List.of(only(file(argument)).named(named.get().group(1)));
        }
        TensorFile file = TensorFile.open(Path.of(argument));
        if (file.format() == Format.NPY
                && !NamedTables.isTable(file.entries().getFirst().name())
                && Role.named(file.entries().getFirst().name()).isEmpty()
                && Role.remedyFor(file.entries().getFirst().name()).isEmpty()) {
            throw new BadFileException(
                    argument + ": a .npy file does not name its tensor; write NAME=FILE, as in q=" + argument);
        }
        if (file.entries().isEmpty()) {
            throw new BadFileException(argument + ": holds no tensors");
        }
        return file.entries();
    }

    static Path file(String argument) {
        return named(argument).map(named -> path(named.group(2))).orElseGet(() -> Path.of(argument));
    }

    private static Optional<MatchResult> named(String argument) {
        Matcher named = NAMED.matcher(argument);
        return named.matches() && !Files.exists(Path.of(argument)) ? Optional.of(named) : Optional.empty();
    }

    /** Not every shell expands a tilde that follows an equals sign. */
    private static Path path(String text) {
        return text.startsWith("~/") ? Path.of(System.getProperty("user.home"), text.substring(2)) : Path.of(text);
    }

    private static TensorFile.Entry only(Path path) {
        List<TensorFile.Entry> entries = TensorFile.open(path).entries();
        if (entries.size() != 1) {
            throw new BadFileException(path + ": NAME=FILE needs a file of one tensor, but this has " + entries.size()
                    + (entries.isEmpty()
                            ? ""
                            : ", the first being " + quote(entries.getFirst().name())));
        }
        return entries.getFirst();
    }
}
