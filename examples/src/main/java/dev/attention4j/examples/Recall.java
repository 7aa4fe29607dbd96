package dev.attention4j.examples;

import dev.attention4j.Engine;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Trains one attention layer to recall the value that was paired with a key. Each text lists some pairs, and then asks
 * for their keys in another order. The pairs are drawn anew for each text, so no weights can hold the answers: guessing
 * has a loss of ln 8 = 2.08, and only looking back does better.
 */
public final class Recall {
    private static final int SYMBOLS = 8;
    private static final int BATCH = 16;
    private static final int LENGTH = 2 * SYMBOLS;
    /** A token is a one-hot key beside a one-hot value, which a question leaves out. */
    private static final int WIDTH = 2 * SYMBOLS;

    private static final int STEPS = 200;

    private final Random random = new Random(1);
    private final int[] answers = new int[BATCH * SYMBOLS];

    /** Takes the name of an engine, or none for {@code auto}. */
    public static void main(String[] args) {
        new Recall().train(Engines.named(args));
    }

    /** Returns the last loss. */
    double train(Engine engine) {
        try (var layer = new AttentionLayer(BATCH, LENGTH, WIDTH, engine, random)) {
            System.out.println(layer.plan());
            double loss = 0;
            for (int step = 0; step <= STEPS; step++) {
                float[] logits = layer.forward(drawTexts());
                float[] gradient = new float[logits.length];
                loss = crossEntropy(logits, gradient);
                layer.learn(gradient);
                if (step % 20 == 0) {
                    System.out.printf(Locale.ROOT, "step %3d  loss %.4f%n", step, loss);
                }
            }
            return loss;
        }
    }

    private float[] drawTexts() {
        float[] tokens = new float[BATCH * LENGTH * WIDTH];
        List<Integer> keys = new ArrayList<>(IntStream.range(0, SYMBOLS).boxed().toList());
        for (int text = 0; text < BATCH; text++) {
            int[] values = random.ints(SYMBOLS, 0, SYMBOLS).toArray();
            for (int token = 0; token < LENGTH; token++) {
                if (token % SYMBOLS == 0) {
                    Collections.shuffle(keys, random);
                }
                int key = keys.get(token % SYMBOLS);
                int at = (text * LENGTH + token) * WIDTH;
                tokens[at + key] = 1;
                if (token < SYMBOLS) {
                    tokens[at + SYMBOLS + values[key]] = 1;
                } else {
                    answers[text * SYMBOLS + token - SYMBOLS] = values[key];
                }
            }
        }
        return tokens;
    }

    /** Returns the mean loss of the questions, whose value halves are the logits, and writes its gradient. */
    private double crossEntropy(float[] logits, float[] gradient) {
        double loss = 0;
        for (int question = 0; question < answers.length; question++) {
            int at = (question / SYMBOLS * LENGTH + SYMBOLS + question % SYMBOLS) * WIDTH + SYMBOLS;
            double sum = IntStream.range(at, at + SYMBOLS)
                    .mapToDouble(n -> Math.exp(logits[n]))
                    .sum();
            loss += Math.log(sum) - logits[at + answers[question]];
            for (int value = 0; value < SYMBOLS; value++) {
                double wanted = value == answers[question] ? 1 : 0;
                gradient[at + value] = (float) ((Math.exp(logits[at + value]) / sum - wanted) / answers.length);
            }
        }
        return loss / answers.length;
    }
}
