package dev.attention4j.internal.files;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.UUID;

/** Replaces a file all at once: after a fault or an interrupt it is as it was, and nothing else is left behind. */
public final class AtomicFile {
    /** Writes the whole of a file. It need not close the stream, and doing so does no harm. */
    public interface Contents {
        void writeTo(OutputStream out) throws IOException;
    }

    private AtomicFile() {}

    /**
     * Checks, before the work that makes its contents, that a file can be written.
     *
     * @throws IllegalArgumentException if it cannot
     */
    public static void requireWritable(Path file) {
        Path folder = file.toAbsolutePath().getParent();
        String obstacle = null;
        if (Files.exists(file) && !Files.isRegularFile(file)) {
            obstacle = Files.isDirectory(file) ? "it is a folder" : "it is not a regular file";
        } else if (!Files.isDirectory(folder)) {
            obstacle = "there is no folder " + folder;
        } else if (!Files.isWritable(folder) || (Files.exists(file) && !Files.isWritable(file))) {
            obstacle = "permission denied";
        }
        if (obstacle != null) {
            throw new IllegalArgumentException("cannot write " + file + ": " + obstacle);
        }
    }

    public static void write(Path file, String text) {
        write(file, out -> out.write(text.getBytes(StandardCharsets.UTF_8)));
    }

    /**
     * Writes beside the file, and then moves the result over it. A symbolic link is followed.
     *
     * @throws UncheckedIOException naming the file and the cause
     */
    public static void write(Path file, Contents contents) {
        requireWritable(file);
        try {
            Path target = Files.exists(file) ? file.toRealPath() : file.toAbsolutePath();
            try (var draft = new Draft(target.resolveSibling(".attn-" + UUID.randomUUID() + ".part"))) {
                draft.fill(contents);
                draft.replace(target);
            }
        } catch (IOException e) {
            String cause = e.getMessage() == null ? e.getClass().getSimpleName() : e.getMessage();
            throw new UncheckedIOException("cannot write " + file + ": " + cause, e);
        }
    }

    /** A temporary file that goes away when it is closed or when the JVM ends. */
    private static final class Draft implements AutoCloseable {
        private final Path path;
        private final Thread cleaner;

        Draft(Path path) {
            this.path = path;
            this.cleaner = new Thread(path.toFile()::delete);
            whileRunning(() -> Runtime.getRuntime().addShutdownHook(cleaner));
        }

        void fill(Contents contents) throws IOException {
            try (var channel = FileChannel.open(path, CREATE_NEW, WRITE)) {
                var out = new BufferedOutputStream(Channels.newOutputStream(channel)) {
                    @Override
                    public void close() throws IOException {
                        flush();
                    }
                };
                contents.writeTo(out);
                out.flush();
                channel.force(false);
            }
        }

        void replace(Path target) throws IOException {
            if (Files.exists(target) && Files.getFileAttributeView(target, PosixFileAttributeView.class) != null) {
                Files.setPosixFilePermissions(path, Files.getPosixFilePermissions(target));
            }
            Files.move(path, target, ATOMIC_MOVE);
        }

        @Override
        public void close() throws IOException {
            Files.deleteIfExists(path);
            whileRunning(() -> Runtime.getRuntime().removeShutdownHook(cleaner));
        }

        private static void whileRunning(Runnable changeOfHooks) {
            try {
                changeOfHooks.run();
            } catch (IllegalStateException shuttingDown) {
                // The hooks are already running, and this write may be the work of one.
            }
        }
    }
}
