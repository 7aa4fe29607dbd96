package dev.attention4j.cli.report;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import dev.attention4j.cli.files.BadFileException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Rows as an array of objects. */
public final class Json {
    private static final long LARGEST_FILE = 64 << 20;

    private static final Set<Field> PLOTTED = Set.of(
            Field.KV_LENGTH,
            Field.FLOPS,
            Field.BYTES,
            Field.BLOCK_M,
            Field.BLOCK_N,
            Field.MEDIAN_MS,
            Field.SPREAD,
            Field.NOISE,
            Field.GAIN,
            Field.GAIN_LOW,
            Field.GAIN_HIGH,
            Field.BEFORE_MS,
            Field.CHANGE,
            Field.TFLOPS,
            Field.TBPS);

    private Json() {}

    /**
     * Reads saved results, and passes over keys that it does not know.
     *
     * @throws BadFileException naming the file and the cause
     */
    public static List<Row> read(Path file) {
        return BadFileException.at(file, () -> {
            if (!(parse(file) instanceof JsonArray array)) {
                throw new BadFileException("is not an array of results; save them with --format=json");
            }
            return IntStream.range(0, array.size())
                    .mapToObj(n -> BadFileException.at("result " + (n + 1), () -> row(array.get(n))))
                    .toList();
        });
    }

    public static String of(List<Row> rows) {
        return new GsonBuilder()
                        .setPrettyPrinting()
                        .disableHtmlEscaping()
                        .create()
                        .toJson(objects(rows)) + "\n";
    }

    public static String line(Row row) {
        return new Gson().toJson(object(row));
    }

    static List<Map<String, Object>> objects(List<Row> rows) {
        return rows.stream().map(Json::object).toList();
    }

    private static Map<String, Object> object(Row row) {
        Map<String, Object> object = new LinkedHashMap<>();
        row.values()
                .forEach((field, value) ->
                        object.put(field.key(), value instanceof KernelTimes times ? times.milliseconds() : value));
        return object;
    }

    private static JsonElement parse(Path file) {
        try {
            if (!Files.isRegularFile(file) || Files.size(file) > LARGEST_FILE) {
                throw new BadFileException(Files.exists(file) ? "is not a file of up to 64 MiB" : "no such file");
            }
            return JsonParser.parseString(decode(Files.readAllBytes(file)));
        } catch (IOException e) {
            throw new BadFileException("cannot be read: " + e.getMessage());
        } catch (JsonParseException e) {
            throw new BadFileException("is not whole JSON; save results with --format=json");
        }
    }

    /** PowerShell redirects output as UTF-16, whose byte order mark starts with a byte that UTF-8 never has. */
    private static String decode(byte[] bytes) {
        boolean wide = bytes.length > 0 && Byte.toUnsignedInt(bytes[0]) >= 0xFE;
        return new String(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8);
    }

    private static Row row(JsonElement element) {
        if (!(element instanceof JsonObject object) || !object.has(Field.ENGINE.key())) {
            throw new BadFileException(
                    element.isJsonNull()
                            ? "is empty; remove the comma that leaves it so"
                            : "is not an object with an engine");
        }
        Row row = Row.EMPTY;
        for (Field field : Field.values()) {
            if (object.get(field.key()) instanceof JsonPrimitive value) {
                if (PLOTTED.contains(field) && !value.isNumber()) {
                    throw new BadFileException(
                            field.key() + " must be a number, but is " + BadFileException.quote(value.getAsString()));
                }
                row = row.with(field, plain(value));
            }
        }
        return object.has(Field.KERNEL_MS.key())
                ? row.with(Field.KERNEL_MS, kernels(object.get(Field.KERNEL_MS.key())))
                : row;
    }

    private static KernelTimes kernels(JsonElement element) {
        if (!(element instanceof JsonObject object)
                || !object.asMap().values().stream()
                        .allMatch(time -> time instanceof JsonPrimitive ms
                                && ms.isNumber()
                                && Double.isFinite(ms.getAsDouble()))) {
            throw new BadFileException(Field.KERNEL_MS.key() + " must be an object of numbers");
        }
        var times = new LinkedHashMap<String, Double>();
        object.asMap().forEach((kernel, time) -> times.put(kernel, time.getAsDouble()));
        return new KernelTimes(times);
    }

    private static Object plain(JsonPrimitive value) {
        if (value.isNumber()) {
            double number = value.getAsDouble();
            return number == (double) (long) number ? (Object) (long) number : (Object) number;
        }
        return value.isBoolean() ? (Object) value.getAsBoolean() : value.getAsString();
    }
}
