package dev.attention4j.internal.check;

import dev.attention4j.Options;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Makes the score and mask functions of a {@link Recipe}, with their tables. */
@SuppressWarnings("serial") // Its functions are never serialised.
final class RandomFunctions {
    private static final int KINDS = 5;
    private static final int BUCKETS = 9;

    private final Recipe.Sizes sizes;
    private final Random random;

    /** No position, key or distance is as far from 0. */
    private final int reach;

    RandomFunctions(Recipe recipe) {
        sizes = recipe.sizes();
        random = new Random(recipe.forwardOnly().name().hashCode());
        reach = sizes.queries() + sizes.keys() + 8;
    }

    Options relativeTable(Options options) {
        int middle = reach;
        float[][] relative = floats(sizes.heads(), 2 * reach, -2, 2);
        return options.withScore((s, _, h, p, j) -> s + relative[h][p - j + middle], relative);
    }

    Options buckets(Options options) {
        float[][] buckets = floats(sizes.heads(), BUCKETS, -2, 2);
        return options.withCausal(true)
                .withScore((s, _, h, p, j) -> s + buckets[h][Math.min((p - j) / 4, BUCKETS - 1)], buckets);
    }

    Options decay(Options options) {
        float[] rate = floats(1, sizes.heads(), 0.2f / reach, 3f / reach)[0];
        return options.withScore((s, _, h, p, j) -> s * Math.exp(-rate[h] * Math.abs(p - j)), rate);
    }

    Options branches(Options options) {
        return options.withScore((s, b, h, p, j) -> {
            if (((p + j + b) & 7) == h % 8) {
                return Float.NEGATIVE_INFINITY;
            }
            return (s > 0 ? 3 * Math.tanh(s / 3) : s) - (j % 3 == 0 ? 0 : Math.log(2 + Math.abs(p) % 5));
        });
    }

    Options gathered(Options options) {
        int middle = reach;
        int[] kind = random.ints(2L * reach, 0, KINDS).toArray();
        float[][] gain = floats(sizes.batch(), Math.max(1, sizes.keys()), 0.5f, 1);
        float[][] pairs = floats(KINDS, KINDS, -2, 2);
        return options.withScore(
                (s, b, _, p, j) -> s * gain[b][j] + pairs[kind[p + middle]][kind[j + middle]], List.of(gain, pairs));
    }

    Options documents(Options options) {
        int middle = reach;
        int[][] document = new int[sizes.batch()][2 * reach];
        for (int[] row : document) {
            Arrays.setAll(row, _ -> random.nextInt(2 + sizes.keys() / 3) == 0 ? 1 : 0);
            Arrays.parallelPrefix(row, Integer::sum);
        }
        return options.withVisible((b, _, p, j) -> document[b][p + middle] == document[b][j + middle] || j < 4);
    }

    Options neighbourhood(Options options) {
        int width = 3 + (int) Math.sqrt(sizes.keys());
        return options.withVisible(
                (_, h, p, j) -> Math.abs(p / width - j / width) <= 2 && Math.abs(p % width - j % width) <= 2 + h % 2);
    }

    private float[][] floats(int rows, int columns, float least, float most) {
        float[][] table = new float[rows][columns];
        for (float[] row : table) {
            for (int n = 0; n < columns; n++) {
                row[n] = random.nextFloat(least, most);
            }
        }
        return table;
    }
}
