package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.BadFileException.quote;
import static dev.attention4j.cli.files.BadFileException.require;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import dev.attention4j.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringReader;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The safetensors format: the length of a JSON header, the header, and the data to which it gives offsets. */
final class Safetensors {
    /** One tensor's part of the header. */
    private record Listing(String name, String dtype, List<Long> shape, long from, long to) {
        StoredTensor in(MemorySegment data) {
            StoredType type = StoredType.inSafetensors(dtype)
                    .orElseThrow(() -> new BadFileException(
                            "type " + quote(dtype) + " is not supported; save it as F32, F16 or BF16"));
            return new StoredTensor(new Header(type, shape, LITTLE_ENDIAN, false), data.asSlice(from, to - from));
        }
    }

    private Safetensors() {}

    static TensorFile read(Path file, MemorySegment bytes) {
        long length = headerLength(bytes);
        MemorySegment data = bytes.asSlice(Long.BYTES + length);
        Map<String, String> metadata = new HashMap<>();
        String json = new String(bytes.asSlice(Long.BYTES, length).toArray(JAVA_BYTE), UTF_8);
        List<Listing> listings = parse(json.trim(), metadata);
        checkOffsets(listings, data.byteSize());
        List<TensorFile.Entry> entries = listings.stream()
                .map(listing -> new TensorFile.Entry(file, listing.name, () -> listing.in(data)))
                .toList();
        return new TensorFile(Format.SAFETENSORS, entries, metadata);
    }

    /** Writes the widest types first, so that each tensor is aligned with no gap before it. */
    static void write(Map<String, Tensor> tensors, OutputStream out) throws IOException {
        List<String> names = tensors.keySet().stream()
                .sorted(Comparator.comparingInt(
                        name -> -tensors.get(name).type().bytes()))
                .toList();
        Map<String, Object> header = new LinkedHashMap<>();
        long end = 0;
        for (String name : names) {
            Tensor tensor = tensors.get(name);
            long start = end;
            end += tensor.elements() * tensor.type().bytes();
            Map<String, Object> listing = new LinkedHashMap<>();
            listing.put("dtype", StoredType.of(tensor.type()).name());
            listing.put("shape", tensor.shape());
            listing.put("data_offsets", List.of(start, end));
            header.put(name, listing);
        }
        byte[] json = new Gson().toJson(header).getBytes(UTF_8);
        int padding = Math.floorMod(-json.length, Long.BYTES);
        out.write(ByteBuffer.allocate(Long.BYTES)
                .order(LITTLE_ENDIAN)
                .putLong(json.length + padding)
                .array());
        out.write(json);
        out.write(" ".repeat(padding).getBytes(UTF_8));
        for (String name : names) {
            ElementWriter.write(tensors.get(name), tensors.get(name).type(), out);
        }
    }

    private static long headerLength(MemorySegment bytes) {
        require(bytes.byteSize() >= Long.BYTES, () -> "is truncated: it ends before the length of its header");
        long length = bytes.get(JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN), 0);
        String claim = "its header is said to take " + Long.toUnsignedString(length) + " bytes";
        require(
                length >= 0 && length <= bytes.byteSize() - Long.BYTES,
                () -> "is truncated, or not safetensors: " + claim + ", but the file has " + bytes.byteSize());
        require(
                length <= FileLimits.SAFETENSORS_HEADER_BYTES,
                () -> claim + ", and the limit is " + FileLimits.SAFETENSORS_HEADER_BYTES);
        return length;
    }

    private static List<Listing> parse(String json, Map<String, String> metadata) {
        List<Listing> listings = new ArrayList<>();
        var reader = new JsonReader(new StringReader(json));
        reader.setStrictness(Strictness.STRICT);
        try {
            reader.beginObject();
            while (reader.hasNext()) {
                String name = reader.nextName();
                if (name.equals("__metadata__")) {
                    readMetadata(reader, metadata);
                } else {
                    listings.add(readListing(reader, name));
                }
            }
            reader.endObject();
            require(reader.peek() == JsonToken.END_DOCUMENT, () -> "its header goes on after the JSON object");
            return listings;
        } catch (IOException | IllegalStateException | NumberFormatException e) {
            throw new BadFileException("its header is not safetensors JSON, at " + quote(reader.getPath()));
        }
    }

    private static void readMetadata(JsonReader reader, Map<String, String> metadata) throws IOException {
        if (reader.peek() != JsonToken.BEGIN_OBJECT) {
            reader.skipValue();
            return;
        }
        reader.beginObject();
        while (reader.hasNext()) {
            String key = reader.nextName();
            switch (reader.peek()) {
                case STRING, NUMBER -> metadata.put(key, reader.nextString());
                default -> reader.skipValue();
            }
        }
        reader.endObject();
    }

    private static Listing readListing(JsonReader reader, String name) throws IOException {
        String dtype = null;
        List<Long> shape = null;
        List<Long> offsets = List.of();
        reader.beginObject();
        while (reader.hasNext()) {
            switch (reader.nextName()) {
                case "dtype" -> dtype = reader.nextString();
                case "shape" -> shape = readIntegers(reader);
                case "data_offsets" -> offsets = readIntegers(reader);
                default -> reader.skipValue();
            }
        }
        reader.endObject();
        require(
                dtype != null && shape != null && offsets.size() == 2,
                () -> "tensor " + quote(name) + ": the header must give its dtype, its shape and two data_offsets");
        return new Listing(name, dtype, shape, offsets.getFirst(), offsets.getLast());
    }

    private static List<Long> readIntegers(JsonReader reader) throws IOException {
        List<Long> integers = new ArrayList<>();
        reader.beginArray();
        while (reader.hasNext()) {
            integers.add(reader.nextLong());
        }
        reader.endArray();
        return integers;
    }

    /** Gaps between tensors are padding; overlaps mean that the header is wrong. */
    private static void checkOffsets(List<Listing> listings, long dataBytes) {
        Listing last = null;
        for (Listing next : listings.stream()
                .sorted(Comparator.comparingLong(Listing::from))
                .toList()) {
            String place = "tensor " + quote(next.name) + ": its data_offsets [" + next.from + ", " + next.to + "] ";
            require(0 <= next.from && next.from <= next.to, () -> place + "must not fall or be negative");
            require(
                    next.to <= dataBytes,
                    () -> place + "pass the " + dataBytes
                            + " bytes of data; the file is truncated, or its header is wrong");
            if (next.from < next.to) {
                if (last != null && next.from < last.to) {
                    throw new BadFileException(place + "overlap those of " + quote(last.name));
                }
                last = next;
            }
        }
    }
}
