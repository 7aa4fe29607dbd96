package dev.attention4j.internal.reference;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.reference.Weights.Place;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Attention and its gradients one query at a time, with no tiles. */
public final class Naive {
    private static final int MOST_PARTS = 16;
    private static final long PRODUCTS_A_PART = 1 << 20;

    /** One row of an output, as indices of its 4-D view. */
    private record Row(Slot slot, long batch, long head, long index) {}

    private final Problem problem;
    private final Functions functions;
    private final Precision precision;
    private final Map<Slot, Tensor> outputs;
    private final Map<Slot, Tensor> spreads;

    private Naive(Problem problem, Precision precision, Map<Slot, Tensor> outputs, Map<Slot, Tensor> spreads) {
        this.problem = problem;
        this.functions = new Functions(problem);
        this.precision = precision;
        this.outputs = outputs;
        this.spreads = spreads;
    }

    /**
     * Writes the given outputs, but not their rows outside all sequences.
     *
     * @param spreads for any outputs, where to write the root of the sum of the squares of each element's terms
     */
    public static void run(Problem problem, Precision precision, Map<Slot, Tensor> outputs, Map<Slot, Tensor> spreads) {
        new Naive(problem, precision, outputs, spreads).run();
    }

    private void run() {
        Stream.of(Slot.DK, Slot.DV, Slot.DBIAS, Slot.DSINKS, Slot.DTABLES)
                .filter(outputs::containsKey)
                .forEach(slot -> Copier.fill(outputs.get(slot), 0));
        Map<Row, Sums> shared = new HashMap<>();
        for (int batch = 0; batch < problem.batch(); batch++) {
            for (int keyHead = 0; keyHead < problem.keyHeads(); keyHead++) {
                Map<Row, Sums> byKey = new HashMap<>();
                for (Part part : runGroup(batch, keyHead)) {
                    part.sums.forEach((row, sums) ->
                            (row.slot.axes() == Slot.Axes.KEYS ? byKey : shared).merge(row, sums, Sums::plus));
                }
                byKey.forEach(this::write);
            }
        }
        shared.forEach(this::write);
    }

    /** Deals the queries of one key head to parts, whose number depends only on the problem. */
    private List<Part> runGroup(int batch, int keyHead) {
        float[][] keys = load(Slot.K, batch, keyHead);
        float[][] values = load(Slot.V, batch, keyHead);
        long queries = problem.sequence(batch).queryLength();
        long rows = queries * Math.min(problem.group(), problem.heads());
        double products = (double) rows * keys.length * problem.headSize();
        int count = Math.clamp((long) (products / PRODUCTS_A_PART), 1, MOST_PARTS);
        List<Part> parts = Stream.generate(() -> new Part(keyHead, keys, values))
                .limit(count)
                .toList();
        Workers.run(Workers.cores(), count, () -> part -> {
            for (long row = part; row < rows; row += count) {
                parts.get((int) part)
                        .attend(new Place(batch, keyHead * problem.group() + (int) (row / queries), row % queries));
            }
        });
        return parts;
    }

    /** Some queries of one key head, with their terms of the gradients that queries share. */
    private final class Part {
        final Map<Row, Sums> sums = new HashMap<>();
        private final int keyHead;
        private final float[][] keys;
        private final float[][] values;

        Part(int keyHead, float[][] keys, float[][] values) {
            this.keyHead = keyHead;
            this.keys = keys;
            this.values = values;
        }

        void attend(Place place) {
            float[] q = loadQuery(Slot.Q, place);
            var weights = new Weights(problem, functions, precision, place, q, keys);
            var out = new Sums(problem.valueSize(), precision);
            for (int key = 0; key < keys.length; key++) {
                if (weights.isVisible(key)) {
                    double weight = precision.operand(weights.of(key) * weights.dropout(key));
                    out.add(weight, weight, values[key]);
                }
            }
            var lse = new Sums(1, precision);
            lse.addAt(0, weights.lse(), 1 + Math.abs(weights.lse()));
            write(queryRow(Slot.OUT, place), out);
            write(queryRow(Slot.LSE, place), lse);
            if (!problem.gradients().isEmpty()) {
                differentiate(place, q, weights, problem.has(Slot.TOTAL_OUT) ? total(place) : unrounded(weights));
            }
        }

        private Sums unrounded(Weights weights) {
            var out = new Sums(problem.valueSize(), precision);
            for (int key = 0; key < keys.length; key++) {
                if (weights.isVisible(key)) {
                    double weight = precision.result(weights.of(key) * weights.dropout(key));
                    out.add(weight, weight, values[key]);
                }
            }
            return out;
        }

        private Sums total(Place place) {
            var total = new Sums(problem.valueSize(), precision);
            total.add(1, 1, loadQuery(Slot.TOTAL_OUT, place));
            return total;
        }

        private void differentiate(Place place, float[] q, Weights weights, Sums out) {
            float[] dout = loadQuery(Slot.DOUT, place);
            var dscores = new ScoreGradients(problem, precision, place, weights, dout, values, out);
            var dq = new Sums(q.length, precision);
            for (int key = 0; key < keys.length; key++) {
                if (weights.isVisible(key)) {
                    double weight = weights.of(key);
                    Functions.Derivatives function = weights.ofFunction(key);
                    for (Functions.Share share : function.shares()) {
                        addBroadcast(
                                Slot.DTABLES,
                                place,
                                share.index(),
                                dscores.of(key) * share.partial(),
                                dscores.size(key) * Math.abs(share.partial()));
                    }
                    double dscore = dscores.of(key) * function.byScore();
                    double size = dscores.size(key) * Math.abs(function.byScore());
                    double ddot = precision.operand(dscore * weights.slope(key));
                    double dropped = precision.operand(weight * weights.dropout(key));
                    dq.add(ddot, size * problem.scale(), keys[key]);
                    if (outputs.containsKey(Slot.DK) || outputs.containsKey(Slot.DV)) {
                        ofKey(Slot.DK, place, key, q.length).add(ddot, size * problem.scale(), q);
                        ofKey(Slot.DV, place, key, dout.length).add(dropped, dropped, dout);
                    }
                    addBroadcast(Slot.DBIAS, place, key, dscore, size);
                }
            }
            addBroadcast(Slot.DSINKS, place, 0, dscores.ofSink(), dscores.sizeOfSink());
            write(queryRow(Slot.DQ, place), dq);
        }

        private Sums ofKey(Slot slot, Place place, int key, int length) {
            var row = new Row(
                    slot,
                    place.batch(),
                    keyHead,
                    problem.sequence(place.batch()).keyStart() + key);
            return sums.computeIfAbsent(row, _ -> new Sums(length, precision));
        }

        private void addBroadcast(Slot slot, Place place, int key, double term, double size) {
            Tensor like = outputs.get(slot);
            if (like != null && like.elements() > 0) {
                var row = new Row(
                        slot, place.batch() % like.size(0), place.head() % like.size(1), place.query() % like.size(2));
                int length = (int) like.size(3);
                sums.computeIfAbsent(row, _ -> new Sums(length, precision)).addAt(key % length, term, size);
            }
        }
    }

    private Row queryRow(Slot slot, Place place) {
        return new Row(
                slot,
                place.batch(),
                place.head(),
                problem.sequence(place.batch()).queryStart() + place.query());
    }

    private void write(Row row, Sums sums) {
        for (int d = 0; outputs.containsKey(row.slot) && d < sums.values.length; d++) {
            Elements.put(outputs.get(row.slot), row.batch, row.head, row.index, d, (float) sums.values[d]);
            if (spreads.containsKey(row.slot)) {
                Elements.put(
                        spreads.get(row.slot), row.batch, row.head, row.index, d, (float) Math.sqrt(sums.squares[d]));
            }
        }
    }

    private float[] loadQuery(Slot slot, Place place) {
        Tensor tensor = problem.tensor(slot);
        return loadRow(tensor, problem.queryRow(tensor, place.batch(), place.head(), place.query()));
    }

    private float[][] load(Slot slot, int batch, int keyHead) {
        Tensor tensor = problem.tensor(slot);
        return IntStream.range(0, Math.toIntExact(problem.sequence(batch).keyLength()))
                .mapToObj(key ->
                        scaled(loadRow(tensor, problem.keyRow(tensor, batch, keyHead, key)), slot, batch, keyHead, key))
                .toArray(float[][]::new);
    }

    private float[] scaled(float[] row, Slot slot, int batch, int keyHead, int key) {
        if (problem.has(Slot.K_SCALE)) {
            Tensor scales = problem.tensor(slot == Slot.K ? Slot.K_SCALE : Slot.V_SCALE);
            float scale = loadRow(scales, problem.keyRow(scales, batch, keyHead, key))[0];
            for (int d = 0; d < row.length; d++) {
                row[d] *= scale;
            }
        }
        return row;
    }

    private static float[] loadRow(Tensor tensor, long at) {
        float[] row = new float[(int) tensor.size(3)];
        for (int d = 0; d < row.length; d++) {
            row[d] = Elements.get(
                    tensor.type(),
                    tensor.memory(),
                    at + d * tensor.stride(3) * tensor.type().bytes());
        }
        return row;
    }

    /**
     * Writes the weights after dropout into zeros shaped as {@link Problem#extent}, for looking at a small problem.
     */
    public static void weights(Problem problem, Tensor zeros) {
        var naive = new Naive(problem, Precision.EXACT, Map.of(), Map.of());
        for (int batch = 0; batch < problem.batch(); batch++) {
            for (int head = 0; head < problem.heads(); head++) {
                float[][] keys = naive.load(Slot.K, batch, head / problem.group());
                for (long query = 0; query < problem.sequence(batch).queryLength(); query++) {
                    var place = new Place(batch, head, query);
                    var row = new Weights(
                            problem, naive.functions, Precision.EXACT, place, naive.loadQuery(Slot.Q, place), keys);
                    for (int key = 0; key < keys.length; key++) {
                        double weight = row.isVisible(key) ? row.of(key) * row.dropout(key) : 0;
                        Elements.put(zeros, batch, head, query, key, (float) weight);
                    }
                }
            }
        }
    }
}
