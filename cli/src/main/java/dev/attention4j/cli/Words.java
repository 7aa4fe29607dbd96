package dev.attention4j.cli;

import dev.attention4j.DataType;
import dev.attention4j.cli.bench.Shape;
import dev.attention4j.internal.memory.Elements;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the values of flags. */
final class Words {
    /** The types that k and v may have. */
    static final class Types implements Iterable<String> {
        static DataType[] values() {
            return Arrays.stream(DataType.values())
                    .filter(type -> type.isFloat() || Elements.isQuantized(type))
                    .toArray(DataType[]::new);
        }

        @Override
        public Iterator<String> iterator() {
            return Arrays.stream(values()).map(DataType::toString).iterator();
        }
    }

    private Words() {}

    /** Reads one of some values by its text, in any letter case. */
    @SafeVarargs
    @SuppressWarnings("varargs")
    static <T> ITypeConverter<T> among(T... values) {
        List<String> names =
                Arrays.stream(values).map(value -> lower(value.toString())).toList();
        return word -> {
            if (!names.contains(lower(word))) {
                throw new TypeConversionException("'" + word + "' is not one of " + String.join(", ", names));
            }
            return values[names.indexOf(lower(word))];
        };
    }

    static Shape shape(String word) {
        long[] sizes = integers(word.replace('x', ','), "B,H,L,D");
        if (Arrays.stream(sizes).anyMatch(size -> size < 1 || size > Integer.MAX_VALUE)) {
            throw new TypeConversionException("each size must be from 1 to 2^31 - 1, but they are " + word);
        }
        return Shape.of((int) sizes[0], (int) sizes[1], (int) sizes[2], (int) sizes[3]);
    }

    /** Reads with a parser that says what is wrong in an {@link IllegalArgumentException}. */
    static <T> ITypeConverter<T> parsed(Function<String, T> parser) {
        return word -> {
            try {
                return parser.apply(word);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(e.getMessage());
            }
        };
    }

    /** Reads as many integers as a form such as {@code LEFT,RIGHT} has parts. */
    static long[] integers(String word, String form) {
        String[] parts = word.split(",", -1);
        if (parts.length != form.split(",", -1).length
                || !Arrays.stream(parts).allMatch(part -> part.strip().matches("[-+]?\\d{1,18}"))) {
            throw new TypeConversionException("'" + word + "' is not " + form + " in whole numbers");
        }
        return Arrays.stream(parts)
                .map(String::strip)
                .mapToLong(Long::parseLong)
                .toArray();
    }

    private static String lower(String word) {
        return word.toLowerCase(Locale.ROOT);
    }
}
