package dev.attention4j.kernels.tornado;

/**
 * What happens to a score after the scale: here, only that the bias is added. For a score program the library generates
 * another class of this name, and loads the {@link ScoreKernels} anew around it. That one's constructor computes all that
 * the pairs of a head share, and its methods are straight lines of {@link ScoreOps}.
 */
final class ScoreSteps {
    ScoreSteps(ScoreLeaves leaves) {}

    float value(ScoreLeaves leaves, float score, float bias, int query, int key) {
        return score + bias;
    }

    float byScore(ScoreLeaves leaves, float score, float bias, int query, int key) {
        return 1;
    }

    float byBias(ScoreLeaves leaves, float score, float bias, int query, int key) {
        return 1;
    }

    /** Returns the number of reads of tables that have a gradient. */
    int terms() {
        return 0;
    }

    /** Returns the element that one of those reads. */
    int index(ScoreLeaves leaves, float score, float bias, int query, int key, int term) {
        return 0;
    }

    /** Returns the derivative by that element. */
    float partial(ScoreLeaves leaves, float score, float bias, int query, int key, int term) {
        return 0;
    }
}
