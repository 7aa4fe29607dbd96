package dev.attention4j.cli.files;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.internal.files.AtomicFile;
import dev.attention4j.internal.tuning.TuningFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The check that every command makes of the files that it will write, before it does any work. */
public final class OutputFiles {
    /** As many as Linux follows. */
    private static final int MOST_LINKS = 40;

    private OutputFiles() {}

    /**
     * Requires that each output can be written, and that under no name or link it is an input, another output, or the
     * tuning file, which every command reads.
     */
    public static void check(List<Path> outputs, List<Path> inputs) {
        List<Path> earlier = new ArrayList<>();
        for (Path output : outputs) {
            inputs.forEach(input -> requireApart(output, "the input ", input));
            earlier.forEach(other -> requireApart(output, "the other output ", other));
            requireApart(output, "the tuning file ", TuningFile.standard().path());
            AtomicFile.requireWritable(output);
            earlier.add(output);
        }
    }

    private static void requireApart(Path output, String role, Path other) {
        require(
                !areOne(output, other),
                () -> "cannot write " + output + ": it would replace " + role + other + "; name another file");
    }

    private static boolean areOne(Path one, Path other) {
        try {
            return (Files.exists(one) && Files.exists(other))
                    ? Files.isSameFile(one, other)
                    : place(one).equals(place(other));
        } catch (IOException noSuchFolder) {
            return false;
        }
    }

    /** Returns where a file is, or will be once it exists. */
    private static Path place(Path file) throws IOException {
        Path target = file.toAbsolutePath();
        for (int links = 0; links < MOST_LINKS && Files.isSymbolicLink(target); links++) {
            target = target.resolveSibling(Files.readSymbolicLink(target));
        }
        return target.getParent() == null
                ? target
                : target.getParent().toRealPath().resolve(target.getFileName());
    }
}
