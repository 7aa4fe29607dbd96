package dev.attention4j.internal.reference;

import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;

/** The softmax weights of one query, straight from the definition. No other engine shares this masking. */
final class Weights {
    /** The score of each key, or −∞ if it is hidden. */
    private final double[] scores;
    /** How much each capped score moves with its scaled dot product. */
    private final double[] slopes;
    /** Each score as the score function takes it. */
    private final double[] biased;

    private final Problem problem;
    private final Functions functions;
    private final Precision precision;
    private final Place place;
    private final double sink;
    private final double max;
    private final double sum;

    /** A query of a head of a sequence. */
    record Place(int batch, int head, long query) {
        long position(Problem problem) {
            return query + problem.sequence(batch).offset();
        }

        /** Reads its element of an input that is shaped as lse. */
        float number(Problem problem, Slot slot) {
            return Elements.get(
                    problem.tensor(slot), batch, head, problem.sequence(batch).queryStart() + query, 0);
        }
    }

    Weights(Problem problem, Functions functions, Precision precision, Place place, float[] q, float[][] keys) {
        this.problem = problem;
        this.functions = functions;
        this.precision = precision;
        this.place = place;
        scores = new double[keys.length];
        slopes = new double[keys.length];
        biased = new double[keys.length];
        sink = problem.has(Slot.SINKS) ? read(Slot.SINKS, 0) : Double.NEGATIVE_INFINITY;
        double greatest = sink;
        for (int key = 0; key < keys.length; key++) {
            scores[key] = isMasked(key) ? Double.NEGATIVE_INFINITY : score(key, precision.dot(q, keys[key]));
            greatest = Math.max(greatest, scores[key]);
        }
        if (problem.has(Slot.TOTAL_LSE)) {
            max = place.number(problem, Slot.TOTAL_LSE);
            sum = max == Double.NEGATIVE_INFINITY ? 0 : 1;
            return;
        }
        max = greatest;
        double total = sink == Double.POSITIVE_INFINITY ? 1 : exp(sink);
        for (double score : scores) {
            total = precision.result(total + exp(score));
        }
        sum = total;
    }

    boolean isVisible(int key) {
        return scores[key] != Double.NEGATIVE_INFINITY;
    }

    /** Returns the weight of a visible key, before dropout. */
    double of(int key) {
        return precision.result(exp(scores[key]) / sum);
    }

    /** Returns the sink's weight for its gradient, which a sink of +∞ does not have. */
    double ofSink() {
        return sum == 0 || sink == Double.POSITIVE_INFINITY ? 0 : exp(sink) / sum;
    }

    /** Returns what dropout multiplies a key's weight by. */
    double dropout(int key) {
        var dropout = problem.dropout();
        if (!dropout.isOn()) {
            return 1;
        }
        boolean kept = dropout.keeps(dropout.rowKey(place.batch, place.head, place.query), key);
        return kept ? 1 / (1 - dropout.probability()) : 0;
    }

    /** Returns the derivative, by its dot product, of a score as the score function takes it. */
    double slope(int key) {
        return slopes[key] * problem.scale();
    }

    Functions.Derivatives ofFunction(int key) {
        return functions.derivatives(biased[key], place, key);
    }

    double lse() {
        return max + Math.log(sum);
    }

    private boolean isMasked(int key) {
        long distance = key - place.position(problem);
        return distance > problem.band().right()
                || -distance > problem.band().left()
                || (problem.has(Slot.MASK) && read(Slot.MASK, key) == 0)
                || (problem.has(Slot.BIAS) && read(Slot.BIAS, key) == Double.NEGATIVE_INFINITY)
                || (problem.rule().isPresent()
                        && !problem.rule().get().allows(place.batch, place.head, (int) place.query, key));
    }

    private double score(int key, double dot) {
        double score = precision.result(problem.scale() * dot);
        double cap = functions.softcap();
        slopes[key] = 1;
        if (cap > 0) {
            double tanh = precision.result(Math.tanh(score / cap));
            slopes[key] = 1 - tanh * tanh;
            score = precision.result(cap * tanh);
        }
        if (problem.has(Slot.BIAS)) {
            score = precision.result(score + read(Slot.BIAS, key));
        }
        if (problem.has(Slot.ALIBI_SLOPES)) {
            score = precision.result(
                    score - read(Slot.ALIBI_SLOPES, key) * (double) Math.abs(place.position(problem) - key));
        }
        biased[key] = score;
        return precision.result(functions.apply(score, place, key));
    }

    private double exp(double score) {
        return score == Double.NEGATIVE_INFINITY ? 0 : precision.result(Math.exp(precision.result(score - max)));
    }

    private double read(Slot slot, int key) {
        return Elements.get(problem.tensor(slot), place.batch, place.head, place.query, key);
    }
}
