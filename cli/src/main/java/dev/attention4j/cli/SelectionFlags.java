package dev.attention4j.cli;

import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import picocli.CommandLine.Option;

/** The flags that pick some of a command's cases or problems. */
final class SelectionFlags {
    private static final Pattern PART = Pattern.compile("(\\d{1,6})/(\\d{1,6})");

    @Option(names = "--filter", paramLabel = "REGEX", description = "Take only those in whose name this is found.")
    private Pattern filter = Pattern.compile("");

    @Option(
            names = "--part",
            paramLabel = "K/N",
            description = "Take every Nth from the Kth on, to share out the work.")
    private String part = "1/1";

    <T> List<T> select(List<T> all, Function<T, String> name) {
        Matcher numbers = PART.matcher(part);
        int first = numbers.matches() ? Integer.parseInt(numbers.group(1)) : 0;
        if (first < 1 || first > Integer.parseInt(numbers.group(2))) {
            throw new IllegalArgumentException("--part must be K/N with K from 1 to N, but is " + part);
        }
        int step = Integer.parseInt(numbers.group(2));
        List<T> found = all.stream()
                .filter(item -> filter.matcher(name.apply(item)).find())
                .toList();
        if (found.isEmpty()) {
            throw new IllegalArgumentException(
                    "--filter=" + filter + " is found in none of the " + all.size() + " names");
        }
        return IntStream.iterate(first - 1, n -> n < found.size(), n -> n + step)
                .mapToObj(found::get)
                .toList();
    }
}
