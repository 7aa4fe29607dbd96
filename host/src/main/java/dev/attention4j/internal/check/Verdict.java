package dev.attention4j.internal.check;

import dev.attention4j.Engine;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/**
 * How one case went.
 *
 * @param engine the one that ran it, or else the one asked for
 * @param findings one for each output, if it ran
 */
public record Verdict(Status status, Engine engine, String message, List<Finding> findings) {
    public enum Status {
        PASSED,
        FAILED,
        REFUSED
    }

    /** Returns the verdict on outputs: every wrong one, or else the one that came nearest to it. */
    public static Verdict of(Engine engine, List<Finding> findings) {
        String wrong = findings.stream()
                .filter(finding -> !finding.isRight())
                .map(Finding::toString)
                .collect(Collectors.joining("; "));
        String nearest = findings.stream()
                .max(Comparator.comparingDouble(Finding::share))
                .map(Finding::toString)
                .orElse("");
        return wrong.isEmpty()
                ? new Verdict(Status.PASSED, engine, nearest, findings)
                : new Verdict(Status.FAILED, engine, wrong, findings);
    }

    /** Returns the largest error over what is allowed. */
    public double share() {
        return findings.stream().mapToDouble(Finding::share).max().orElse(0);
    }
}
