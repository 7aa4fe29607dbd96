package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.BadFileException.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** NumPy's format for several arrays: a zip archive of .npy files, stored or compressed. */
final class Npz {
    private static final int PIECE = 1 << 16;

    /** An array said to unpack to more than this many times the file's size is counted before memory is taken for it. */
    private static final int TRUSTED_RATIO = 4;

    /** One date for all entries, so that equal tensors give equal files. */
    private static final LocalDateTime DATE = LocalDateTime.of(2000, 1, 1, 0, 0);

    private Npz() {}

    static TensorFile read(Path file) {
        try (ZipFile zip = open(file)) {
            List<String> members = zip.stream().map(ZipEntry::getName).toList();
            require(members.stream().noneMatch(member -> member.endsWith("data.pkl")), () -> Format.PYTORCH);
            List<TensorFile.Entry> entries = members.stream()
                    .filter(member -> !member.endsWith("/") && !member.startsWith("__MACOSX/"))
                    .map(member -> new TensorFile.Entry(file, tensorName(member), () -> unpack(file, member)))
                    .toList();
            return new TensorFile(Format.NPZ, entries, Map.of());
        } catch (IOException e) {
            throw new BadFileException("is truncated or damaged, or not a zip archive: " + cause(e));
        }
    }

    static void write(Map<String, Tensor> tensors, OutputStream out) throws IOException {
        try (var zip = new ZipOutputStream(out)) {
            for (var named : tensors.entrySet()) {
                var tally = new Tally();
                Npy.write(named.getValue(), tally);
                var entry = new ZipEntry(named.getKey() + Format.NPY);
                entry.setMethod(ZipEntry.STORED);
                entry.setTimeLocal(DATE);
                entry.setSize(tally.bytes);
                entry.setCrc(tally.crc.getValue());
                zip.putNextEntry(entry);
                Npy.write(named.getValue(), zip);
            }
        }
    }

    /** Names that are not marked as UTF-8 may be in any code page; ours are ASCII in all of them. */
    private static ZipFile open(Path file) throws IOException {
        return new ZipFile(file.toFile(), StandardCharsets.ISO_8859_1);
    }

    private static String cause(IOException e) {
        return e.getMessage() == null ? "it ends too soon" : e.getMessage();
    }

    private static String tensorName(String member) {
        return member.substring(member.lastIndexOf('/') + 1).replaceFirst("(?i)\\.npy$", "");
    }

    private static StoredTensor unpack(Path file, String member) {
        try (ZipFile zip = open(file)) {
            ZipEntry entry = zip.getEntry(member);
            require(entry != null, () -> "the archive's directory is damaged");
            ByteBuffer start;
            try (InputStream in = zip.getInputStream(entry)) {
                start = ByteBuffer.wrap(in.readNBytes(Npy.LONGEST_PREAMBLE));
            }
            Header header = Npy.readHeader(start);
            header.requireBytes(entry.getSize() - start.position());
            require(
                    header.bytes() <= FileLimits.UNPACKED_BYTES,
                    () -> "unpacks to " + header.bytes() + " bytes, and the limit is " + FileLimits.UNPACKED_BYTES
                            + "; .safetensors and .npy files have none");
            if (header.bytes() / TRUSTED_RATIO > Files.size(file)) {
                copy(zip, entry, start.position(), MemorySegment.NULL);
            }
            MemorySegment data = Tensor.allocate(DataType.BOOL, header.bytes()).memory();
            copy(zip, entry, start.position(), data);
            return new StoredTensor(header, data);
        } catch (IOException e) {
            throw new BadFileException("is damaged: " + cause(e));
        }
    }

    /** Checks an entry's size and checksum, and keeps as much of what follows its header as the target holds. */
    private static void copy(ZipFile zip, ZipEntry entry, int headerBytes, MemorySegment target) throws IOException {
        try (var in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
            in.skipNBytes(headerBytes);
            long expected = entry.getSize() - headerBytes;
            byte[] buffer = new byte[PIECE];
            long done = 0;
            for (int count; done <= expected && (count = in.read(buffer)) >= 0; done += count) {
                if (done + count <= target.byteSize()) {
                    MemorySegment.copy(MemorySegment.ofArray(buffer), 0, target, done, count);
                }
            }
            require(done == expected, () -> "does not unpack to the " + expected + " bytes that the archive states");
            require(in.getChecksum().getValue() == entry.getCrc(), () -> "is damaged: its checksum is wrong");
        }
    }

    /** The size and checksum of a stored entry, which go before it. */
    private static final class Tally extends OutputStream {
        final CRC32 crc = new CRC32();
        long bytes;

        @Override
        public void write(int value) {
            crc.update(value);
            bytes++;
        }

        @Override
        public void write(byte[] values, int from, int count) {
            crc.update(values, from, count);
            bytes += count;
        }
    }
}
