package dev.attention4j.internal.tuning;

import dev.attention4j.Device;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.StringJoiner;

/**
 * What a tuned tiling holds for.
 *
 * @param device its maker's name, and the family of its id, since one card may be reached through several drivers
 * @param problem the class of problem: those that share types, head sizes, options and rough lengths
 */
public record TuningKey(String device, String engine, String problem) {
    /** Returns the key of forward's tiling, which is another if backward follows. */
    public static TuningKey of(Problem problem, Device device) {
        return of(problem, device, problem.gradients().isEmpty() ? "forward" : "training");
    }

    public static TuningKey ofBackward(Problem problem, Device device) {
        return of(problem, device, problem.settings().repeatable() ? "backward" : "backward fastest");
    }

    private static TuningKey of(Problem problem, Device device, String pass) {
        String family = device.id().replaceFirst("(:\\d+)+$", "");
        String cores = device.isGpu() ? "" : ", " + Workers.cores() + " cores";
        String name = (device.name() + " (" + family + cores + ")")
                .replaceAll("[|#\\s]+", " ")
                .strip();
        return new TuningKey(name, device.engine().toString(), classOf(problem, pass));
    }

    private static String classOf(Problem problem, String pass) {
        var words = new StringJoiner(" ");
        words.add(pass);
        words.add(problem.type() + (problem.type() == problem.keyType() ? "" : "/" + problem.keyType()));
        words.add("d=" + problem.headSize()
                + (problem.headSize() == problem.valueSize() ? "" : "/" + problem.valueSize()));
        words.add("heads<=" + roundUp((long) problem.batch() * problem.heads()));
        words.add("queries<=" + roundUp(problem.longestQuery()));
        words.add("keys<=" + roundUp(problem.longestKey()));
        addIf(words, problem.group() > 1, "group=" + problem.group());
        addIf(words, problem.band().limitsRight(), "causal");
        addIf(words, problem.band().limitsLeft(), "window");
        addIf(words, problem.isMasked(), "mask");
        addIf(words, problem.has(Slot.BIAS), "bias");
        addIf(words, problem.has(Slot.ALIBI_SLOPES), "alibi");
        addIf(words, problem.scoring().filter(it -> it.softcap() > 0).isPresent(), "softcap");
        addIf(
                words,
                problem.scoring()
                        .filter(it -> it.score().isPresent() || it.visible().isPresent())
                        .isPresent(),
                "function");
        addIf(words, problem.dropout().isOn(), "dropout");
        addIf(words, problem.storage().pagedKeys(), "paged");
        addIf(words, problem.isLatent(), "latent");
        return words.toString();
    }

    private static void addIf(StringJoiner words, boolean holds, String word) {
        if (holds) {
            words.add(word);
        }
    }

    /** Returns the least power of two that is no less. */
    private static long roundUp(long size) {
        return size <= 1 ? 1 : Long.highestOneBit(size - 1) << 1;
    }

    @Override
    public String toString() {
        return device + " | " + engine + " | " + problem;
    }
}
