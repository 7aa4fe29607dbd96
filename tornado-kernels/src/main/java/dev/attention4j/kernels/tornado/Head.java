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

    Head(Spec spec, Operands operands, int batch, int head) {
        queries = Axis.ofQueries(spec, operands.launch, batch, head);
        keys = Axis.ofKeys(spec, operands.launch, operands.pages, batch, head / spec.group);
        q = new GlobalMatrix(operands.q, queries, spec.headSize);
        k = new GlobalMatrix(operands.k, keys, spec.headSize);
        v = new GlobalMatrix(operands.v, keys, spec.valueSize);
        visibility = new Visibility(spec, operands.launch, operands.summary, batch, head);
        scores = new Scores(spec, operands.launch, operands.bias, operands.numbers, batch, head);
        dropout = new DropoutPattern(spec, operands.launch, operands.numbers, batch, head);
    }

    /**
     * Returns the score of a pair, or minus infinity if it is hidden. In a full tile nothing is checked.
     *
     * @param table the {@link Visibility#table} of its tile
     */
    float score(float product, int query, int key, int table, boolean partial) {
        float score;
        if (partial) {
            float unhidden = scores.of(product, queries.clamp(query), keys.clamp(key));
            score = visibility.sees(table, query, key) ? unhidden : Float.NEGATIVE_INFINITY;
        } else {
            score = scores.of(product, query, key);
        }
        return score;
    }
}
