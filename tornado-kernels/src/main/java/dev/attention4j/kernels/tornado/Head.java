package dev.attention4j.kernels.tornado;

/** One query head of one sequence: its matrices, and its rules for scores and weights. */
final class Head {
    final Axis queries;
    final Axis keys;
    final GlobalMatrix q;
    final GlobalMatrix k;
    final GlobalMatrix v;
    final Visibility visibility;
    final Scores scores;
    final DropoutPattern dropout;
    private final RowScales keyScales;
    private final RowScales valueScales;

    Head(Spec spec, Operands operands, BatchEntry entry, int head) {
        LaunchBlock launch = operands.launch;
        queries = Axis.ofQueries(launch, entry.batch, head);
        keys = Axis.ofKeys(spec, launch, entry, operands.pages, head / launch.get(LaunchBlock.GROUP));
        q = new GlobalMatrix(operands.q, new RowMap(launch, LaunchBlock.Q, queries), spec.headSize);
        k = new GlobalMatrix(operands.k, new RowMap(launch, LaunchBlock.K, keys), spec.headSize);
        v = new GlobalMatrix(operands.v, new RowMap(launch, LaunchBlock.V, keys), spec.valueSize);
        visibility = new Visibility(spec, launch, operands.summary, entry, head);
        scores = new Scores(spec, operands, entry, head);
        dropout = new DropoutPattern(spec, launch, operands.numbers, entry.batch, head);
        keyScales = new RowScales(spec, operands.k, new RowMap(launch, LaunchBlock.K_SCALE, keys));
        valueScales = new RowScales(spec, operands.v, new RowMap(launch, LaunchBlock.V_SCALE, keys));
    }

    /**
     * Returns the score of a pair, or minus infinity if it is hidden. In a full tile nothing is checked.
     *
     * @param table the {@link Visibility#table} of its tile
     */
    float score(float dot, int query, int key, int table, boolean partial) {
        float product = keyScales.apply(dot, key);
        float score;
        if (partial) {
            // Adding 0 keeps LLVM from joining this arm to a full tile's, after which PoCL has all threads choose
            // alike.
            float unhidden = scores.of(product, queries.clamp(query), keys.clamp(key)) + 0f;
            score = visibility.sees(table, query, key) ? unhidden : Float.NEGATIVE_INFINITY;
        } else {
            score = scores.of(product, query, key);
        }
        return score;
    }

    /** Returns the factor of a row of v as it is stored, given its weight. */
    float valueFactor(float weight, int query, int key) {
        return valueScales.apply(weight * dropout.keep(query, key), key);
    }
}
