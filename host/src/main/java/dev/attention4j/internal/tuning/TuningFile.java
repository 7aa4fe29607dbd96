package dev.attention4j.internal.tuning;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.attention4j.Tiling;
import dev.attention4j.internal.files.AtomicFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** The winners of sweeps. Readers need no lock, since the file is only ever replaced whole. */
public record TuningFile(Path path) {
    private static final long LARGEST_BYTES = 4 << 20;

    /** Threads take turns here, since a JVM cannot wait for a file lock that it already holds. */
    private static final Object WRITERS = new Object();

    /** Returns the file that the planner reads. */
    public static TuningFile standard() {
        return new TuningFile(Optional.ofNullable(System.getProperty("attention4j.tuning"))
                .or(() -> variable("ATTENTION4J_TUNING"))
                .map(Path::of)
                .orElseGet(() -> variable("XDG_CONFIG_HOME")
                        .map(Path::of)
                        .orElseGet(() -> Path.of(variable("HOME").orElse(System.getProperty("user.home")), ".config"))
                        .resolve("attention4j", "tuning.txt")));
    }

    /**
     * Returns the entries; a file that is not there has none.
     *
     * @throws IllegalArgumentException if it is damaged, unreadable or of another version
     */
    public Map<TuningKey, Tiling> read() {
        try {
            if (Files.exists(path) && (!Files.isRegularFile(path) || Files.size(path) > LARGEST_BYTES)) {
                throw new IllegalArgumentException("it is not a file of up to 4 MiB");
            }
            return TuningText.parse(
                    Files.exists(path) ? new String(Files.readAllBytes(path), StandardCharsets.UTF_8) : "");
        } catch (IOException | IllegalArgumentException e) {
            String cause = e instanceof IOException ? "it cannot be read" : e.getMessage();
            throw new IllegalArgumentException(
                    "the tuning file " + path + " is ignored and left as it is: " + cause + "; mend or delete it", e);
        }
    }

    /**
     * Adds or replaces one entry, and keeps those of other writers, also in other processes.
     *
     * @throws IllegalArgumentException if the file cannot be {@linkplain #read read}; it is then left as it is
     */
    public void record(TuningKey key, Tiling tiling) {
        change(entries -> entries.put(key, tiling));
    }

    /** Removes one entry, with the same care. */
    public void forget(TuningKey key) {
        change(entries -> entries.remove(key));
    }

    private void change(Consumer<Map<TuningKey, Tiling>> change) {
        Path file = path.toAbsolutePath();
        synchronized (WRITERS) {
            try {
                Files.createDirectories(file.getParent());
                try (var turn = FileChannel.open(file.resolveSibling(file.getFileName() + ".lock"), CREATE, WRITE)) {
                    turn.lock();
                    Map<TuningKey, Tiling> entries = read();
                    change.accept(entries);
                    AtomicFile.write(path, TuningText.format(entries));
                }
            } catch (IOException e) {
                throw new UncheckedIOException("cannot write " + path + ": " + e, e);
            }
        }
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isEmpty());
    }
}
