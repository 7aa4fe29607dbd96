package dev.attention4j.cli.files;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.files.AtomicFile;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.regex.Pattern;

/** A kind of tensor file. */
public enum Format {
    SAFETENSORS,
    NPY,
    NPZ;

    static final String PYTORCH = "is a PyTorch or pickle file, and reading one means running its code; in Python, "
            + "save the tensors with safetensors.torch.save_file or numpy.savez";

    private static final Pattern SAFETENSORS_START = Pattern.compile("(?s).{4}\\x00{4}\\s*\\{");
    private static final Map<String, String> STRANGERS = Map.of(
            "\\x80[\\x02-\\x05]", PYTORCH,
            "version https://git-lfs", "is a Git LFS pointer, not the data; run git lfs pull",
            "\\x1f\\x8b", "is compressed with gzip; unpack it first",
            "GGUF", "is a GGUF file; save the tensors as .safetensors or .npz",
            "\\x89HDF", "is an HDF5 file; save the tensors as .safetensors or .npz");

    /** Returns the format that a file's name asks for. */
    public static Optional<Format> ofName(Path file) {
        String name = file.toString().toLowerCase(Locale.ROOT);
        return Arrays.stream(values()).filter(f -> name.endsWith(f.toString())).findFirst();
    }

    static Format ofContents(Path file, MemorySegment bytes) {
        String start =
                new String(bytes.asSlice(0, Math.min(32, bytes.byteSize())).toArray(JAVA_BYTE), ISO_8859_1);
        if (SAFETENSORS_START.matcher(start).lookingAt()) {
            return SAFETENSORS;
        }
        if (start.startsWith(Npy.MAGIC)) {
            return NPY;
        }
        if (start.startsWith("PK")) {
            return NPZ;
        }
        STRANGERS.forEach((signature, what) -> BadFileException.require(
                !Pattern.compile(signature).matcher(start).lookingAt(), () -> what));
        return ofName(file).orElseThrow(() -> new BadFileException("is not a .safetensors, .npy or .npz file"));
    }

    /** Returns the type in which this format stores another: NumPy has no bf16. */
    public DataType storedAs(DataType type) {
        return StoredType.of(type).numpyCode().isEmpty() && this != SAFETENSORS ? DataType.FLOAT32 : type;
    }

    /** Replaces a file, or leaves it as it was. A .npy file gets only the first tensor. */
    public void write(Path file, SequencedMap<String, Tensor> tensors) {
        AtomicFile.write(file, out -> {
            switch (this) {
                case SAFETENSORS -> Safetensors.write(tensors, out);
                case NPY -> Npy.write(tensors.firstEntry().getValue(), out);
                case NPZ -> Npz.write(tensors, out);
            }
        });
    }

    /** Returns the ending of a file's name, with its dot. */
    @Override
    public String toString() {
        return "." + name().toLowerCase(Locale.ROOT);
    }
}
