package dev.attention4j.cli.bench;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds out whether any candidate beats the default. The default takes a turn in every round, and the others count as
 * multiples of that, so a slow spell of the machine cancels out.
 *
 * <p><b>Screening</b> gives each candidate a few rounds, and a hopeless one fewer. The <b>heats</b> pick a challenger from
 * the best few. Only the <b>final</b> decides, on turns of its own: those that picked the challenger are its lucky ones.
 */
final class Race<T> {
    /** Where the times come from. */
    interface Track<T> {
        /** Returns the time of a call in one short turn, or nothing if the candidate fails. */
        OptionalDouble turn(T candidate);

        /** Says that a candidate will have no more turns. */
        default void retire(T candidate) {}
    }

    /** A time, and the default's in the same round, unless that has failed. */
    private record Turn(double time, OptionalDouble beside) {}

    /** A candidate is hopeless if its best time is this many times the leader's, after one round and after two. */
    private static final List<Double> HOPELESS = List.of(1.6, 1.2);

    private static final int FINALISTS = 6;
    private static final int HEATS = 6;

    /** The final is judged each time that its pairs have doubled, so three times at most, with 1% of risk in each. */
    private static final int MOST_PAIRS = 4 * Gain.FEWEST_PAIRS;

    private final Track<T> track;
    private final T standard;
    private final Set<T> seeded = new HashSet<>();
    private final List<Double> standardTimes = new ArrayList<>();

    /** The turns of each other candidate that has not failed. */
    private final Map<T, List<Turn>> turns = new LinkedHashMap<>();

    /** Those of them that are still in the race. */
    private final List<T> running = new ArrayList<>();

    private boolean standardFailed;
    private int rounds;

    /** Takes the default, which is to be screened first. */
    Race(Track<T> track, T standard) {
        this.track = track;
        this.standard = standard;
    }

    /** Gives a candidate a place in the heats, however its screening goes. */
    void seed(T candidate) {
        seeded.add(candidate);
    }

    /** Gives a candidate its first turns. The best challenger stays in the race, however far it is behind. */
    void screen(T candidate) {
        if (candidate.equals(standard)) {
            IntStream.rangeClosed(0, HOPELESS.size()).forEach(_ -> round(List.of()));
            return;
        }
        running.add(candidate);
        turns.put(candidate, new ArrayList<>());
        for (int done = 0; round(List.of(candidate)) && done < HOPELESS.size(); done++) {
            if (isBehind(candidate, HOPELESS.get(done)) || (done > 0 && ranked().indexOf(candidate) >= FINALISTS)) {
                break;
            }
        }
        List<T> open = ranked().stream().filter(one -> !seeded.contains(one)).toList();
        for (int rank = 1; rank < open.size(); rank++) {
            if (rank >= FINALISTS || isBehind(open.get(rank), HOPELESS.getLast())) {
                retire(open.get(rank));
            }
        }
    }

    /** Races those that screening left. Once the time is up, the final ends when it is next judged. */
    Decision<T> decide(BooleanSupplier inTime) {
        for (int heat = 0; heat < HEATS && running.size() > 1; heat++) {
            round(running);
        }
        for (T challenger : ranked()) {
            Decision<T> decision = finalOf(challenger, inTime);
            if (running.contains(challenger)) {
                return decision;
            }
        }
        return new Decision.Unopposed<>();
    }

    /** Returns a candidate's times as they would be had the default always taken its median; none if it failed. */
    List<Double> times(T candidate) {
        if (candidate.equals(standard)) {
            return standardFailed ? List.of() : List.copyOf(standardTimes);
        }
        double usual = standardTimes.isEmpty() ? 1 : median(standardTimes);
        return turns.getOrDefault(candidate, List.of()).stream()
                .map(turn -> turn.time * usual / turn.beside.orElse(usual))
                .toList();
    }

    /** Returns two standard errors of a candidate's time, as a share of it, from how all challengers' times scatter. */
    double noise(T candidate) {
        double squares = 0;
        int freedom = 0;
        for (T each : turns.isEmpty() ? Set.of(standard) : turns.keySet()) {
            List<Double> logs = times(each).stream().map(Math::log).toList();
            double mean = logs.stream().mapToDouble(log -> log).average().orElseThrow();
            squares += logs.stream().mapToDouble(log -> Math.pow(log - mean, 2)).sum();
            freedom += logs.size() - 1;
        }
        return Math.expm1(2 * Math.sqrt(squares / freedom / times(candidate).size()));
    }

    private Decision<T> finalOf(T challenger, BooleanSupplier inTime) {
        List<Double> ratios = new ArrayList<>();
        while (!standardFailed && round(List.of(challenger)) && !standardFailed) {
            ratios.add(standardTimes.getLast() / turns.get(challenger).getLast().time);
            if (ratios.size() >= Gain.FEWEST_PAIRS && Integer.bitCount(ratios.size()) == 1) {
                Decision<T> decision = Decision.of(challenger, Gain.of(ratios));
                if (!(decision instanceof Decision.TooNoisy) || ratios.size() == MOST_PAIRS || !inTime.getAsBoolean()) {
                    return decision;
                }
            }
        }
        return new Decision.Replaced<>(challenger);
    }

    /** Gives each a turn, and the default, in an order that is reversed each time. Returns whether none of them failed. */
    private boolean round(List<T> candidates) {
        List<T> order = new ArrayList<>(candidates);
        if (!standardFailed) {
            order.add(order.size() / 2, standard);
        }
        Map<T, OptionalDouble> times = new LinkedHashMap<>();
        (rounds++ % 2 == 0 ? order : order.reversed()).forEach(each -> times.put(each, track.turn(each)));
        OptionalDouble beside = standardFailed ? OptionalDouble.empty() : times.remove(standard);
        beside.ifPresentOrElse(standardTimes::add, () -> standardFailed = true);
        times.forEach((candidate, time) -> {
            if (time.isPresent()) {
                turns.get(candidate).add(new Turn(time.getAsDouble(), beside));
            } else {
                turns.remove(candidate);
                retire(candidate);
            }
        });
        return times.values().stream().allMatch(OptionalDouble::isPresent);
    }

    private void retire(T candidate) {
        running.remove(candidate);
        track.retire(candidate);
    }

    private boolean isBehind(T candidate, double factor) {
        double leader = Stream.concat(Stream.of(standard), running.stream())
                .map(this::times)
                .filter(times -> !times.isEmpty())
                .mapToDouble(Race::median)
                .min()
                .orElseThrow();
        return Collections.min(times(candidate)) > factor * leader;
    }

    private List<T> ranked() {
        Map<T, Double> medians = new LinkedHashMap<>();
        running.forEach(candidate -> medians.put(candidate, median(times(candidate))));
        return running.stream().sorted(Comparator.comparing(medians::get)).toList();
    }

    private static double median(List<Double> times) {
        return new Timing(times, times.size()).median();
    }
}
