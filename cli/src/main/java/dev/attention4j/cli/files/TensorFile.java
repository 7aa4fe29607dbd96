package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.BadFileException.require;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The contents of a file, whose format is told by its first bytes. The file is mapped, and stays so for as long as a
 * tensor refers to it.
 */
public record TensorFile(Format format, List<Entry> entries, Map<String, String> metadata) {
    /** One tensor, which is looked at only if it is wanted. That of a .npy file has the file's name without .npy. */
    public record Entry(Path file, String name, Supplier<StoredTensor> contents) {
        /** Converts the tensor. A complaint, the conversion's too, names the file and the tensor. */
        public <T> T read(Function<StoredTensor, T> conversion) {
            return BadFileException.at(this, () -> conversion.apply(contents.get()));
        }

        public Entry named(String newName) {
            return new Entry(file, newName, contents);
        }

        @Override
        public String toString() {
            return file + ": tensor " + BadFileException.quote(name);
        }
    }

    /**
     * Reads the list of a file's tensors.
     *
     * @throws BadFileException naming the file and the cause
     */
    public static TensorFile open(Path file) {
        return BadFileException.at(file, () -> {
            MemorySegment bytes = map(file);
            return switch (Format.ofContents(file, bytes)) {
                case SAFETENSORS -> Safetensors.read(file, bytes);
                case NPY -> Npy.read(file, bytes);
                case NPZ -> Npz.read(file);
            };
        });
    }

    private static MemorySegment map(Path file) {
        require(Files.exists(file), () -> "no such file");
        require(!Files.isDirectory(file), () -> "is a folder, not a file");
        require(Files.isRegularFile(file), () -> "is not a regular file, and so cannot be mapped; save it to one");
        require(Files.isReadable(file), () -> "permission denied");
        try (var channel = FileChannel.open(file)) {
            require(channel.size() > 0, () -> "the file is empty");
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), Arena.ofAuto());
        } catch (IOException e) {
            throw new BadFileException("cannot be read: " + e.getMessage());
        }
    }
}
