package dev.attention4j.cli.bench;

import static dev.attention4j.internal.base.Checks.require;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The sequences of a server's step, each with its own lengths. {@code 2048@4096+63x1@100..32000} is a chunk of 2,048 queries
 * over 4,096 keys, and 63 single queries over 100 to 32,000 keys, in even steps on a logarithmic scale.
 */
public record MixedStep(String text, List<Member> members) {
    private static final Pattern GROUP = Pattern.compile("(?:(\\d{1,5})x)?(\\d{1,9})@(\\d{1,9})(?:\\.\\.(\\d{1,9}))?");

    /** One sequence. */
    public record Member(int queries, int keys) {}

    public static MixedStep parse(String text) {
        List<Member> members = new ArrayList<>();
        for (String group : text.split("\\+", -1)) {
            Matcher parts = GROUP.matcher(group);
            require(parts.matches(), () -> "'" + group + "' is not [COUNTx]QUERIES@KEYS[..KEYS]");
            int count = parts.group(1) == null ? 1 : Integer.parseInt(parts.group(1));
            int queries = Integer.parseInt(parts.group(2));
            int first = Integer.parseInt(parts.group(3));
            int last = parts.group(4) == null ? first : Integer.parseInt(parts.group(4));
            require(
                    count > 0 && queries > 0 && first > 0 && last > 0,
                    () -> "every number in '" + group + "' must be positive");
            for (int n = 0; n < count; n++) {
                double keys = first * Math.pow((double) last / first, (double) n / Math.max(1, count - 1));
                members.add(new Member(queries, (int) Math.round(keys)));
            }
        }
        require(
                members.stream().mapToLong(Member::queries).sum() <= Integer.MAX_VALUE,
                () -> "a step must have fewer than 2^31 queries, but is " + text);
        return new MixedStep(text, List.copyOf(members));
    }

    /** Returns a shape with this step's batch and longest lengths. */
    Shape resize(Shape shape) {
        return shape.withBatch(members.size())
                .withLength(members.stream().mapToInt(Member::queries).max().orElseThrow())
                .withKvLength(members.stream().mapToInt(Member::keys).max().orElseThrow());
    }

    @Override
    public String toString() {
        return text;
    }
}
