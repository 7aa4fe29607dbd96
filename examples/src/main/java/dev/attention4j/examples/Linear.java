package dev.attention4j.examples;

import java.util.random.RandomGenerator;

/** A matrix of weights that rows are multiplied by, and that Adam trains. */
final class Linear {
    private static final float RATE = 0.01f;
    private static final float MEAN_DECAY = 0.9f;
    private static final float SQUARE_DECAY = 0.99f;

    private final int inputs;
    private final int outputs;
    private final float[] weights;
    private final float[] meanGradient;
    private final float[] meanSquare;
    private float[] lastInput = {};
    private int steps;

    Linear(int inputs, int outputs, RandomGenerator random) {
        this.inputs = inputs;
        this.outputs = outputs;
        weights = new float[inputs * outputs];
        meanGradient = new float[weights.length];
        meanSquare = new float[weights.length];
        for (int n = 0; n < weights.length; n++) {
            weights[n] = (float) (random.nextGaussian() / Math.sqrt(inputs));
        }
    }

    float[] forward(float[] x) {
        lastInput = x;
        float[] y = new float[x.length / inputs * outputs];
        for (int n = 0; n < x.length; n++) {
            for (int out = 0; out < outputs; out++) {
                y[n / inputs * outputs + out] += x[n] * weights[n % inputs * outputs + out];
            }
        }
        return y;
    }

    /** Takes one step against the gradient by the last output, and returns the gradient by the last input. */
    float[] learn(float[] dy) {
        float[] dx = new float[lastInput.length];
        float[] gradient = new float[weights.length];
        for (int n = 0; n < dx.length; n++) {
            for (int out = 0; out < outputs; out++) {
                dx[n] += dy[n / inputs * outputs + out] * weights[n % inputs * outputs + out];
                gradient[n % inputs * outputs + out] += dy[n / inputs * outputs + out] * lastInput[n];
            }
        }
        step(gradient);
        return dx;
    }

    private void step(float[] gradient) {
        steps++;
        double rate = RATE * Math.sqrt(1 - Math.pow(SQUARE_DECAY, steps)) / (1 - Math.pow(MEAN_DECAY, steps));
        for (int n = 0; n < weights.length; n++) {
            meanGradient[n] += (1 - MEAN_DECAY) * (gradient[n] - meanGradient[n]);
            meanSquare[n] += (1 - SQUARE_DECAY) * (gradient[n] * gradient[n] - meanSquare[n]);
            weights[n] -= (float) (rate * meanGradient[n] / (Math.sqrt(meanSquare[n]) + 1e-8));
        }
    }
}
