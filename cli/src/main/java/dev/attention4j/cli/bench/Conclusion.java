package dev.attention4j.cli.bench;

import dev.attention4j.Tiling;
import dev.attention4j.cli.report.Units;
import dev.attention4j.internal.tuning.TuningFile;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Says what a sweep found, and changes the tuning file only by what is clear of the noise.
 *
 * @param file empty to change nothing
 */
public record Conclusion(TilingSweep sweep, Optional<TuningFile> file, Consumer<String> messages) {
    public void draw(Decision<Tiling> decision) {
        switch (decision) {
            case Decision.Beaten<Tiling> beaten -> {
                say(measured(beaten));
                save(beaten.challenger());
            }
            case Decision.Stands<Tiling> stands -> {
                say("the default stands: " + measured(stands));
                if (sweep.racedSaved()) {
                    change(tuning -> tuning.forget(sweep.key()), "removed the tiling that was saved before from ");
                }
            }
            case Decision.TooNoisy<Tiling> noisy ->
                say("the machine is too noisy to tell: " + measured(noisy)
                        + "; nothing is saved; stop other programs, or raise --seconds");
            case Decision.Replaced<Tiling>(Tiling best) -> {
                say("the default failed, and " + sweep.name(best) + " is the fastest of the others");
                save(best);
            }
            case Decision.Unopposed<Tiling> _ -> say("no other tiling was timed, so nothing is saved");
        }
    }

    private String measured(Decision.Final<Tiling> raced) {
        Gain gain = raced.gain();
        return "the default takes " + Units.percent(Math.abs(gain.median()))
                + (gain.median() < 0 ? " less time than " : " longer than ") + sweep.name(raced.challenger())
                + " (99% interval " + Units.change(gain.low()) + " to " + Units.change(gain.high()) + ")";
    }

    private void save(Tiling winner) {
        change(tuning -> tuning.record(sweep.key(), winner), "saved " + sweep.name(winner) + " in ");
    }

    private void change(Consumer<TuningFile> change, String done) {
        try {
            file.ifPresent(change.andThen(tuning -> messages.accept(done + tuning.path())));
        } catch (IllegalArgumentException | UncheckedIOException e) {
            messages.accept("warning: the result is not saved: " + e.getMessage());
        }
    }

    private void say(String finding) {
        messages.accept(sweep + ": " + finding);
    }
}
