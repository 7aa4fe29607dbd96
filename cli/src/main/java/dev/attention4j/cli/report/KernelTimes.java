package dev.attention4j.cli.report;

import java.util.SequencedMap;
import java.util.function.DoubleFunction;
import java.util.stream.Collectors;

/** The time of each kernel of a call, in their order. In JSON it is an object. */
public record KernelTimes(SequencedMap<String, Double> milliseconds) {
    String shares() {
        double total = milliseconds.values().stream().mapToDouble(ms -> ms).sum();
        return list(ms -> " " + Units.time(ms) + " (" + Units.percent(ms / total) + ")", ", ");
    }

    @Override
    public String toString() {
        return list(ms -> "=" + ms, " ");
    }

    private String list(DoubleFunction<String> time, String between) {
        return milliseconds.entrySet().stream()
                .map(kernel -> kernel.getKey() + time.apply(kernel.getValue()))
                .collect(Collectors.joining(between));
    }
}
