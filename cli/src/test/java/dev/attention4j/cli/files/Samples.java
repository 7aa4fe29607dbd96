package dev.attention4j.cli.files;

import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** The bytes of tensor files, put together from the formats' descriptions and not by the code under test. */
public final class Samples {
    private Samples() {}

    /** Returns values in a NumPy type such as {@code >f4}. */
    public static byte[] elements(String descr, double... values) {
        String code = descr.substring(1);
        var bytes = ByteBuffer.allocate(values.length * Integer.parseInt(code.substring(1)))
                .order(descr.startsWith(">") ? BIG_ENDIAN : LITTLE_ENDIAN);
        for (double value : values) {
            switch (code) {
                case "f8" -> bytes.putDouble(value);
                case "f4" -> bytes.putFloat((float) value);
                case "f2" -> bytes.putShort(Float.floatToFloat16((float) value));
                case "i8", "u8" -> bytes.putLong((long) value);
                case "i4", "u4" -> bytes.putInt((int) (long) value);
                case "i2", "u2" -> bytes.putShort((short) (long) value);
                default -> bytes.put((byte) (long) value);
            }
        }
        return bytes.array();
    }

    /** Returns a row-major file of version 1, given its shape as the inside of a Python tuple. */
    public static byte[] npy(String descr, String shape, double... values) {
        return npy(1, dictionary(descr, false, shape), elements(descr, values));
    }

    public static String dictionary(String descr, boolean fortran, String shape) {
        return "{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': (" + shape
                + "), }\n";
    }

    public static byte[] npy(int version, String dictionary, byte[] data) {
        byte[] length = little(version == 1 ? 2 : 4)
                .putShort((short) dictionary.length())
                .array();
        return join(
                "\u0093NUMPY".getBytes(ISO_8859_1),
                new byte[] {(byte) version, 0},
                length,
                dictionary.getBytes(UTF_8),
                data);
    }

    /** Takes the header with single quotes in place of double ones. */
    public static byte[] safetensors(String header, byte[] data) {
        byte[] json = header.replace('\'', '"').getBytes(UTF_8);
        return join(little(8).putLong(json.length).array(), json, data);
    }

    /** Returns a compressed archive of .npy files. */
    public static byte[] npz(Map<String, byte[]> arrays) {
        var bytes = new ByteArrayOutputStream();
        try (var zip = new ZipOutputStream(bytes)) {
            for (var array : new TreeMap<>(arrays).entrySet()) {
                var entry = new ZipEntry(array.getKey().contains(".") ? array.getKey() : array.getKey() + ".npy");
                entry.setTime(1_000_000_000_000L);
                zip.putNextEntry(entry);
                zip.write(array.getValue());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Returns an archive of one stored member, with its sizes and the end of its directory in Zip64 records. */
    public static byte[] zip64(String member, byte[] contents) {
        var crc = new CRC32();
        crc.update(contents);
        byte[] name = member.getBytes(UTF_8);
        byte[] sizes = little(20)
                .putInt(0x0010_0001)
                .putLong(contents.length)
                .putLong(contents.length)
                .array();
        byte[] shared = little(26)
                .putShort((short) 45)
                .putLong(0x0021_0000_0000_0000L)
                .putInt((int) crc.getValue())
                .putLong(-1)
                .putShort((short) name.length)
                .putShort((short) sizes.length)
                .array();
        byte[] local = join(little(4).putInt(0x04034B50).array(), shared, name, sizes, contents);
        byte[] directory =
                join(little(6).putInt(0x02014B50).putShort((short) 45).array(), shared, new byte[14], name, sizes);
        ByteBuffer end = ByteBuffer.allocate(98);
        end.order(LITTLE_ENDIAN)
                .putInt(0x06064B50)
                .putLong(44)
                .putInt(0x002D_002D)
                .putLong(0);
        end.putLong(1).putLong(1).putLong(directory.length).putLong(local.length);
        end.putInt(0x07064B50)
                .putInt(0)
                .putLong((long) local.length + directory.length)
                .putInt(1);
        end.putInt(0x06054B50).putInt(0).putInt(-1).putLong(-1);
        return join(local, directory, end.array());
    }

    public static byte[] join(byte[]... parts) {
        var bytes = new ByteArrayOutputStream();
        for (byte[] part : parts) {
            bytes.writeBytes(part);
        }
        return bytes.toByteArray();
    }

    /** Writes a new file, since an old one may still be mapped, and returns its name. */
    public static String save(Path file, byte[] bytes) {
        try {
            Files.deleteIfExists(file);
            return Files.write(file, bytes).toString();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static ByteBuffer little(int bytes) {
        return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
    }
}
