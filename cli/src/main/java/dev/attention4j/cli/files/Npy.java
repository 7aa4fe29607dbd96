package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.BadFileException.quote;
import static dev.attention4j.cli.files.BadFileException.require;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** NumPy's format for one array, versions 1 to 3: a magic string, a Python dictionary as the header, and the data. */
final class Npy {
    static final String MAGIC = "\u0093NUMPY";

    /** The most bytes that come before the data. */
    static final int LONGEST_PREAMBLE = MAGIC.length() + 2 + Integer.BYTES + FileLimits.NPY_HEADER_BYTES;

    private static final int ALIGNMENT = 64;
    private static final Pattern DESCR = field("descr", "['\"]([<>|=]?)([^'\"]*)['\"]");
    private static final Pattern RECORDS = field("descr", "\\[");
    private static final Pattern FORTRAN_ORDER = field("fortran_order", "(True|False)");
    private static final Pattern SHAPE = field("shape", "\\(([^()]*)\\)");

    private Npy() {}

    static TensorFile read(Path file, MemorySegment bytes) {
        String name = file.getFileName().toString().replaceFirst("(?i)\\.npy$", "");
        var entry = new TensorFile.Entry(file, name, () -> {
            ByteBuffer start = bytes.asSlice(0, Math.min(LONGEST_PREAMBLE, bytes.byteSize()))
                    .asByteBuffer();
            return new StoredTensor(readHeader(start), bytes.asSlice(start.position()));
        });
        return new TensorFile(Format.NPY, List.of(entry), Map.of());
    }

    /** Reads the start of a file, and leaves the buffer at its data. */
    static Header readHeader(ByteBuffer start) {
        require(MAGIC.equals(text(take(start, MAGIC.length()))), () -> "does not start as a .npy file does");
        int version = Byte.toUnsignedInt(take(start, 2).get());
        require(1 <= version && version <= 3, () -> "is .npy version " + version + "; only 1 to 3 are known");
        long length = version == 1
                ? take(start, 2).getChar()
                : Integer.toUnsignedLong(take(start, 4).getInt());
        require(
                length <= FileLimits.NPY_HEADER_BYTES,
                () -> "its header is said to take " + length + " bytes, and the limit is "
                        + FileLimits.NPY_HEADER_BYTES);
        String dictionary = text(take(start, (int) length));
        require(!RECORDS.matcher(dictionary).find(), () -> "is a structured array; save each field as a plain one");
        Matcher descr = find(DESCR, "descr", dictionary);
        return new Header(
                type(descr.group(2)),
                shape(find(SHAPE, "shape", dictionary).group(1)),
                descr.group(1).equals(">") ? BIG_ENDIAN : LITTLE_ENDIAN,
                find(FORTRAN_ORDER, "fortran_order", dictionary).group(1).equals("True"));
    }

    static void write(Tensor tensor, OutputStream out) throws IOException {
        DataType type = Format.NPY.storedAs(tensor.type());
        String sizes =
                Arrays.stream(tensor.shape()).mapToObj(size -> size + ", ").collect(Collectors.joining());
        String dictionary = "{'descr': '<" + StoredType.of(type).numpyCode() + "', 'fortran_order': False, 'shape': ("
                + sizes.strip() + "), }";
        int before = MAGIC.length() + 2 + Short.BYTES;
        String header = dictionary + " ".repeat(Math.floorMod(-(before + dictionary.length() + 1), ALIGNMENT)) + "\n";
        out.write(ByteBuffer.allocate(before)
                .order(LITTLE_ENDIAN)
                .put(MAGIC.getBytes(ISO_8859_1))
                .put(new byte[] {1, 0})
                .putShort((short) header.length())
                .array());
        out.write(header.getBytes(ISO_8859_1));
        ElementWriter.write(tensor, type, out);
    }

    private static StoredType type(String code) {
        require(
                !code.startsWith("O"),
                () -> "is a pickled array of Python objects, and reading one means running its code; "
                        + "save it as numbers, with array.astype('float32')");
        String remedy = code.equals("V2")
                ? "NumPy writes that for bfloat16, which needs .safetensors"
                : "save it as float32, float16, bool or an integer type";
        return StoredType.inNumpy(code)
                .orElseThrow(() -> new BadFileException("type " + quote(code) + " is not supported; " + remedy));
    }

    /** Python 2 wrote an L after each size. */
    private static List<Long> shape(String tuple) {
        try {
            return tuple.isBlank()
                    ? List.of()
                    : Arrays.stream(tuple.strip().split(","))
                            .map(size -> Long.valueOf(size.strip().replaceFirst("L$", "")))
                            .toList();
        } catch (NumberFormatException e) {
            throw new BadFileException("shape " + quote(tuple) + " is not a list of 64-bit integers");
        }
    }

    private static Pattern field(String key, String value) {
        return Pattern.compile("['\"]" + key + "['\"]\\s*:\\s*" + value);
    }

    private static Matcher find(Pattern field, String key, String dictionary) {
        Matcher matcher = field.matcher(dictionary);
        require(matcher.find(), () -> "its header has no readable '" + key + "'");
        return matcher;
    }

    private static ByteBuffer take(ByteBuffer buffer, int bytes) {
        require(buffer.remaining() >= bytes, () -> "is truncated: it ends inside its header");
        ByteBuffer part = buffer.slice(buffer.position(), bytes).order(LITTLE_ENDIAN);
        buffer.position(buffer.position() + bytes);
        return part;
    }

    private static String text(ByteBuffer bytes) {
        return ISO_8859_1.decode(bytes).toString();
    }
}
