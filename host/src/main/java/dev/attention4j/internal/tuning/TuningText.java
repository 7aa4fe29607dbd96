package dev.attention4j.internal.tuning;

import dev.attention4j.Tiling;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The text of a tuning file: a line with its version, and then one line for each key. */
final class TuningText {
    private static final int VERSION = 1;
    private static final String TITLE = "attention4j tuning, version ";
    private static final Pattern FIRST_LINE = Pattern.compile("\uFEFF?" + TITLE + "(\\d{1,9})\\s*");
    private static final Pattern ENTRY = Pattern.compile("([^|]+)\\|([^|]+)\\|([^|]+)\\|\\s*block-m=(\\d{1,9}) +"
            + "block-n=(\\d{1,9}) +threads=(\\d{1,9}) +stages=(\\d{1,9}) +splits=(\\d{1,9})");

    private TuningText() {}

    /**
     * Reads all the entries.
     *
     * @throws IllegalArgumentException if any part cannot be understood
     */
    static Map<TuningKey, Tiling> parse(String text) {
        Map<TuningKey, Tiling> entries = new HashMap<>();
        List<String> lines = text.lines().toList();
        if (!text.isBlank()) {
            checkVersion(lines.getFirst());
        }
        for (int n = 1; n < lines.size(); n++) {
            String line = lines.get(n).strip();
            if (line.isEmpty() || line.startsWith("#")) {
                continue;
            }
            Matcher entry = ENTRY.matcher(line);
            if (!entry.matches()) {
                throw new IllegalArgumentException("it is damaged at line " + (n + 1));
            }
            int[] tiling = IntStream.rangeClosed(4, 8)
                    .map(g -> Integer.parseInt(entry.group(g)))
                    .toArray();
            entries.put(
                    new TuningKey(
                            entry.group(1).strip(),
                            entry.group(2).strip(),
                            entry.group(3).strip()),
                    new Tiling(tiling[0], tiling[1], tiling[2], tiling[3], tiling[4]));
        }
        return entries;
    }

    static String format(Map<TuningKey, Tiling> entries) {
        return entries.keySet().stream()
                .sorted(Comparator.comparing(TuningKey::toString))
                .map(key -> key + " | " + format(entries.get(key)) + "\n")
                .collect(Collectors.joining(
                        "",
                        TITLE + VERSION + "\n# device | engine | class of problem | tiling (0: the planner's choice)\n",
                        ""));
    }

    private static String format(Tiling tiling) {
        return "block-m=" + tiling.blockM() + " block-n=" + tiling.blockN() + " threads=" + tiling.threads()
                + " stages=" + tiling.stages() + " splits=" + tiling.splits();
    }

    private static void checkVersion(String line) {
        Matcher first = FIRST_LINE.matcher(line);
        if (!first.matches()) {
            throw new IllegalArgumentException("its first line is not '" + TITLE + VERSION + "'");
        }
        if (Integer.parseInt(first.group(1)) != VERSION) {
            throw new IllegalArgumentException(
                    "it has version " + first.group(1) + ", and this attention4j knows only version " + VERSION);
        }
    }
}
