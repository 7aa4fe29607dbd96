package dev.attention4j.cli.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.ToIntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The values of one part of a tiling that a sweep may use: a list of numbers and of ranges such as {@code 32..128}. */
public record Choices(List<Span> spans) {
    public static final Choices ANY = new Choices(List.of(new Span(0, Integer.MAX_VALUE)));

    private static final Pattern SPAN = Pattern.compile("(\\d{1,9})(?:\\.\\.(\\d{1,9}))?");

    /** The values from {@code least} to {@code most}, with both. */
    public record Span(int least, int most) {}

    public static Choices parse(String text) {
        List<Span> spans = new ArrayList<>();
        for (String part : text.split(",", -1)) {
            Matcher span = SPAN.matcher(part.strip());
            int least = span.matches() ? Integer.parseInt(span.group(1)) : 0;
            int most = least > 0 && span.group(2) != null ? Integer.parseInt(span.group(2)) : least;
            if (least < 1 || most < least) {
                throw new IllegalArgumentException(
                        "'" + part + "' is neither a positive number nor a range like 32..128");
            }
            spans.add(new Span(least, most));
        }
        return new Choices(spans);
    }

    /** Keeps the candidates within the spans. A single number that no candidate has is tried in each of them. */
    <T> List<T> apply(List<T> candidates, ToIntFunction<T> part, BiFunction<T, Integer, T> with) {
        Set<Integer> offered = candidates.stream().map(part::applyAsInt).collect(Collectors.toSet());
        List<T> chosen = new ArrayList<>();
        for (T candidate : candidates) {
            int value = part.applyAsInt(candidate);
            for (Span span : spans) {
                if (span.least <= value && value <= span.most) {
                    chosen.add(candidate);
                } else if (span.least == span.most && !offered.contains(span.least)) {
                    chosen.add(with.apply(candidate, span.least));
                }
            }
        }
        return chosen.stream().distinct().toList();
    }
}
