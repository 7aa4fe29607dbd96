package dev.attention4j.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalDouble;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Races on a made-up clock. The candidates are numbers, and 0 is the default. */
class RaceTest {
    private static final int CANDIDATES = 30;
    private static final int SWEEPS = 200;

    private final Random random = new Random(1);
    private final List<Integer> turns = new ArrayList<>();

    @Test
    void savesNoiseInFewerThanOneSweepOfTwenty() {
        assertThat(share(_ -> noise(0.3), Decision.Beaten.class::isInstance)).isLessThan(0.03);
        assertThat(share(_ -> noise(0.3), Decision.TooNoisy.class::isInstance)).isGreaterThan(0.95);
    }

    @Test
    void findsARealGainAndGivesItAnIntervalThatHoldsIt() {
        IntToDoubleFunction clock = candidate -> noise(0.05) / (candidate == 17 ? 1.15 : 1);

        assertThat(share(
                        clock,
                        found -> found instanceof Decision.Beaten<Integer>(Integer best, Gain gain)
                                && best == 17
                                && gain.low() < 0.15
                                && 0.15 < gain.high()))
                .isGreaterThan(0.95);
    }

    @Test
    void isNotMisledByAMachineThatWarmsUpOrHasSlowSpells() {
        IntToDoubleFunction warming = _ -> noise(0.01) * Math.pow(0.98, turns.size());
        IntToDoubleFunction spells = _ -> noise(0.05) * (turns.size() / 11 % 2 == 0 ? 2 : 1);

        assertThat(share(warming, Decision.Beaten.class::isInstance)).isLessThan(0.03);
        assertThat(share(spells, Decision.Beaten.class::isInstance)).isLessThan(0.03);
    }

    @Test
    void findsAGainThatIsScreenedInASlowSpell() {
        IntToDoubleFunction clock = candidate -> {
            boolean slow = turns.contains(12) && !turns.contains(20);
            return noise(0.02) * (slow ? 3 : 1) / (candidate == 17 ? 1.15 : 1);
        };

        assertThat(race(clock))
                .isInstanceOfSatisfying(
                        Decision.Beaten.class,
                        beaten -> assertThat(beaten.challenger()).isEqualTo(17));
    }

    @Test
    void letsTheDefaultStandAgainstAGainThatIsClearButTiny() {
        assertThat(race(candidate -> noise(0.001) / (candidate == 3 ? 1.01 : 1)))
                .isInstanceOfSatisfying(
                        Decision.Stands.class,
                        stands -> assertThat(stands.challenger()).isEqualTo(3));
    }

    @Test
    void givesHopelessCandidatesOneTurn() {
        race(candidate -> noise(0.02) * (candidate < 3 ? 1 : 2));

        assertThat(IntStream.range(3, CANDIDATES)).allMatch(candidate -> Collections.frequency(turns, candidate) == 1);
    }

    @Test
    void passesOverALeaderThatFailsInTheFinal() {
        IntToDoubleFunction clock = candidate -> switch (candidate) {
            case 1 -> Collections.frequency(turns, 1) > 12 ? Double.NaN : 0.8;
            case 2 -> 0.9;
            default -> 1;
        };

        assertThat(race(clock))
                .isInstanceOfSatisfying(
                        Decision.Beaten.class,
                        beaten -> assertThat(beaten.challenger()).isEqualTo(2));
    }

    @Test
    void replacesADefaultThatFails() {
        assertThat(race(candidate -> candidate == 0 ? Double.NaN : candidate == 5 ? 1 : 2))
                .isEqualTo(new Decision.Replaced<>(5));
        assertThat(race(_ -> Double.NaN)).isInstanceOf(Decision.Unopposed.class);
    }

    @Test
    void takesTheSignTestsIntervals() {
        assertThat(Gain.of(IntStream.rangeClosed(2, 9).asDoubleStream().boxed().toList()))
                .isEqualTo(new Gain(4.5, 1, 8));
        assertThat(Gain.of(IntStream.rangeClosed(2, 17).asDoubleStream().boxed().toList()))
                .isEqualTo(new Gain(8.5, 3, 14));
    }

    private double share(IntToDoubleFunction clock, Predicate<Decision<Integer>> outcome) {
        return (double) IntStream.range(0, SWEEPS)
                        .mapToObj(_ -> race(clock))
                        .filter(outcome)
                        .count()
                / SWEEPS;
    }

    /** Takes a candidate's time for one turn, or NaN if it fails. */
    private Decision<Integer> race(IntToDoubleFunction clock) {
        turns.clear();
        var race = new Race<Integer>(
                candidate -> {
                    turns.add(candidate);
                    double time = clock.applyAsDouble(candidate);
                    return Double.isNaN(time) ? OptionalDouble.empty() : OptionalDouble.of(time);
                },
                0);
        IntStream.range(0, CANDIDATES).forEach(race::screen);
        return race.decide(() -> true);
    }

    private double noise(double deviation) {
        return Math.exp(deviation * random.nextGaussian());
    }
}
