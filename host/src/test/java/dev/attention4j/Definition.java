package dev.attention4j;

import dev.attention4j.internal.mask.DenseMask;
import dev.attention4j.internal.problem.Dropout;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * Attention as docs/options.md defines it, in float64, on the caller's tensors in the caller's shapes. The reference
 * finds its elements as the engines do; this shares nothing with them but dropout's hash, and
 * takes only the caller's tensor from a dense mask.
 */
final class Definition {
    /** A tensor's elements in row-major order. */
    static final class Values {
        private final long[] shape;
        private final double[] elements;

        Values(long... shape) {
            this.shape = shape;
            elements = new double[(int) LongStream.of(shape).reduce(1, (a, b) -> a * b)];
        }

        static Values of(Tensor tensor) {
            var values = new Values(tensor.shape());
            float[] floats = tensor.toFloatArray();
            Arrays.setAll(values.elements, n -> floats[n]);
            return values;
        }

        /** An 8-bit element stands for a float32, as any other input does. */
        void scaleRows(Tensor scales) {
            float[] factors =
                    scales.insertAxis(scales.rank()).broadcastTo(shape).toFloatArray();
            Arrays.setAll(elements, n -> (float) elements[n] * factors[n]);
        }

        long[] shape() {
            return shape.clone();
        }

        double get(int n) {
            return elements[n];
        }

        /** Returns the greatest size of an element, apart from those near float32's limit or past it. */
        double largest() {
            return Arrays.stream(elements)
                    .map(Math::abs)
                    .filter(x -> x < 1e30)
                    .max()
                    .orElse(0);
        }

        /** Returns the place of an element, with the indices aligned at the last axis and broadcast as in NumPy. */
        int at(long[] outer, long... inner) {
            long place = 0;
            for (int axis = 0; axis < shape.length; axis++) {
                int n = outer.length + inner.length - shape.length + axis;
                place = place * shape[axis]
                        + (shape[axis] == 1 ? 0 : n < outer.length ? outer[n] : inner[n - outer.length]);
            }
            return (int) place;
        }

        double get(long[] outer, long... inner) {
            return elements[at(outer, inner)];
        }
    }

    private static final long[] NONE = {};

    private final Inputs inputs;
    private final Options options;
    private final Map<String, Values> given = new HashMap<>();
    private final Map<String, Values> results = new HashMap<>();
    private final boolean packed;
    private final boolean packedKeys;
    private final long[] batchAxes;
    private final int heads;
    private final int headSize;
    private final int valueSize;
    private final double scale;

    private Definition(Inputs inputs, Options options) {
        this.inputs = inputs;
        this.options = options;
        packed = inputs.qOffsets().isPresent();
        packedKeys = inputs.kvOffsets().isPresent();
        Tensor q = inputs.q();
        batchAxes = packed
                ? new long[] {inputs.qOffsets().orElseThrow().elements() - 1}
                : Arrays.copyOf(q.shape(), q.rank() - 3);
        heads = (int) heads(q);
        headSize = (int) q.size(q.rank() - 1);
        valueSize = (int) inputs.v().size(inputs.v().rank() - 1);
        scale = (float) options.scale().orElse(1 / Math.sqrt(headSize));
        Map.of("q", q, "k", inputs.k(), "v", inputs.v()).forEach(this::take);
        inputs.kScale().ifPresent(scales -> given.get("k").scaleRows(scales));
        inputs.vScale().ifPresent(scales -> given.get("v").scaleRows(scales));
        inputs.bias().ifPresent(tensor -> take("bias", tensor));
        inputs.alibiSlopes().ifPresent(tensor -> take("slopes", tensor));
        inputs.sinks().ifPresent(tensor -> take("sinks", tensor));
        inputs.kvLengths().ifPresent(tensor -> take("lengths", tensor));
        inputs.pageTable().ifPresent(tensor -> take("pages", tensor));
        inputs.dout().filter(_ -> options.score().isEmpty()).ifPresent(tensor -> take("dout", tensor));
        inputs.dlse().ifPresent(tensor -> take("dlse", tensor));
        inputs.total()
                .ifPresent(total ->
                        Map.of("totalOut", total.out(), "totalLse", total.lse()).forEach(this::take));
        inputs.mask().filter(DenseMask.class::isInstance).ifPresent(mask -> take("mask", ((DenseMask) mask).given()));
    }

    /**
     * Returns out and lse unless there is a total, and every gradient if there is a dout, by their names in files. It cannot
     * differentiate a score function, and so gives no gradients with one.
     */
    static Map<String, Values> of(Inputs inputs, Options options) {
        return new Definition(inputs, options).compute();
    }

    private Map<String, Values> compute() {
        long[] shape = inputs.q().shape();
        shape[shape.length - 1] = valueSize;
        results.put("out", new Values(shape));
        results.put("lse", new Values(Arrays.copyOf(shape, shape.length - 1)));
        Arrays.fill(results.get("lse").elements, Double.NEGATIVE_INFINITY);
        for (String name : new String[] {"q", "k", "v", "bias", "sinks"}) {
            if (given.containsKey("dout") && given.containsKey(name)) {
                results.put("d" + name, new Values(given.get(name).shape));
            }
        }
        for (int batch = 0; batch < LongStream.of(batchAxes).reduce(1, (a, b) -> a * b); batch++) {
            for (int head = 0; head < heads; head++) {
                new Head(batch, head).compute();
            }
        }
        if (given.containsKey("totalLse")) {
            results.remove("out");
            results.remove("lse");
        }
        return results;
    }

    /** One head of one sequence. */
    private final class Head {
        private final int batch;
        private final int head;
        private final long[] index = new long[batchAxes.length];
        private final int queries;
        private final int keys;

        /** Where each key's row starts in k and in v. */
        private final int[] kAt;

        private final int[] vAt;

        Head(int batch, int head) {
            this.batch = batch;
            this.head = head;
            for (int axis = index.length - 1, rest = batch; axis >= 0; rest /= (int) batchAxes[axis--]) {
                index[axis] = rest % batchAxes[axis];
            }
            queries = (int) (packed ? span(inputs.qOffsets().orElseThrow()) : length(inputs.q()));
            keys = (int)
                    (packedKeys
                            ? span(inputs.kvOffsets().orElseThrow())
                            : given.containsKey("lengths")
                                    ? given.get("lengths").get(index)
                                    : length(inputs.k()));
            kAt = new int[keys];
            vAt = new int[keys];
            Arrays.setAll(kAt, j -> keyRow(given.get("k"), j));
            Arrays.setAll(vAt, j -> keyRow(given.get("v"), j));
        }

        void compute() {
            for (int i = 0; i < queries; i++) {
                attend(i);
            }
        }

        private void attend(int i) {
            long row = i + (packed ? (long) inputs.qOffsets().orElseThrow().get(batch) : 0);
            int place = row(results.get("out"), packed ? NONE : index, head, row) / valueSize;
            double[] capped = new double[keys], scores = new double[keys];
            for (int j = 0; j < keys; j++) {
                boolean evicted = kAt[j] < 0;
                capped[j] = evicted ? Double.NaN : cap(scale * dot("q", place * headSize, "k", kAt[j], headSize));
                scores[j] = score(i, j, capped[j]);
            }
            double sink = given.containsKey("sinks") ? given.get("sinks").get(head) : Double.NEGATIVE_INFINITY;
            double max = Arrays.stream(scores).reduce(sink, Math::max);
            double sum = sink == Double.POSITIVE_INFINITY ? 1 : exp(sink, max);
            for (double score : scores) {
                sum += exp(score, max);
            }
            results.get("lse").elements[place] = max + Math.log(sum);
            if (given.containsKey("totalLse")) {
                max = given.get("totalLse").get(place);
                sum = 1;
            }
            double[] weights = new double[keys];
            for (int j = 0; j < keys; j++) {
                if (scores[j] != Double.NEGATIVE_INFINITY) {
                    weights[j] = exp(scores[j], max) / sum;
                    add("out", place * valueSize, weights[j] * kept(i, j), "v", vAt[j], valueSize);
                }
            }
            if (given.containsKey("dout")) {
                differentiate(i, place, weights, capped, Double.isInfinite(sink) ? 0 : exp(sink, max) / sum);
            }
        }

        private void differentiate(int i, int place, double[] weights, double[] capped, double sinkWeight) {
            Values out = given.getOrDefault("totalOut", results.get("out"));
            int at = place * valueSize;
            double delta = given.containsKey("dlse") ? -given.get("dlse").get(place) : 0;
            for (int d = 0; d < valueSize; d++) {
                delta += given.get("dout").get(at + d) * out.get(at + d);
            }
            for (int j = 0; j < keys; j++) {
                double dscore = weights[j] * (kept(i, j) * dot("dout", at, "v", vAt[j], valueSize) - delta);
                double tanh = capped[j] / options.softcap().orElse(Double.POSITIVE_INFINITY);
                add("dq", place * headSize, dscore * (1 - tanh * tanh) * scale, "k", kAt[j], headSize);
                add("dk", kAt[j], dscore * (1 - tanh * tanh) * scale, "q", place * headSize, headSize);
                add("dv", vAt[j], weights[j] * kept(i, j), "dout", at, valueSize);
                if (given.containsKey("bias")) {
                    results.get("dbias").elements[given.get("bias").at(index, head, i, j)] += dscore;
                }
            }
            if (given.containsKey("sinks")) {
                results.get("dsinks").elements[head] -= sinkWeight * delta;
            }
        }

        private double score(int i, int j, double capped) {
            long p = i + options.queryOffset().orElse(keys - queries);
            double bias = given.containsKey("bias") ? given.get("bias").get(index, head, i, j) : 0;
            double slope = given.containsKey("slopes") ? given.get("slopes").get(index, head) : 0;
            boolean allowed = given.containsKey("mask")
                    ? given.get("mask").get(index, head, i, j) != 0
                    : inputs.mask().map(mask -> mask.allows(batch, head, i, j)).orElse(true);
            boolean hidden = !allowed
                    || bias == Double.NEGATIVE_INFINITY
                    || (options.isCausal() && j > p)
                    || (options.windowLeft() >= 0 && j < p - options.windowLeft())
                    || (options.windowRight() >= 0 && j > p + options.windowRight())
                    || !options.visible()
                            .map(visible -> visible.test(batch, head, (int) p, j))
                            .orElse(true);
            if (hidden) {
                return Double.NEGATIVE_INFINITY;
            }
            double s = capped + bias - slope * (double) Math.abs(p - j);
            return options.score()
                    .map(score -> score.apply((float) s, batch, head, (int) p, j))
                    .orElse(s);
        }

        private double kept(int i, int j) {
            if (options.dropout() == 0) {
                return 1;
            }
            var dropout = new Dropout(options.dropout(), options.seed());
            return dropout.keeps(dropout.rowKey(batch, head, i), j) ? 1 / (1 - options.dropout()) : 0;
        }

        private int keyRow(Values rows, int j) {
            long keyHead = head / (heads / heads(inputs.k()));
            if (packedKeys) {
                return row(
                        rows,
                        NONE,
                        keyHead,
                        j + (long) inputs.kvOffsets().orElseThrow().get(batch));
            }
            if (!given.containsKey("pages")) {
                return row(rows, index, keyHead, j);
            }
            long pageSize = (long) length(inputs.k());
            return row(rows, new long[] {(long) given.get("pages").get(index, j / pageSize)}, keyHead, j % pageSize);
        }

        private double span(Tensor offsets) {
            return offsets.get(batch + 1L) - offsets.get(batch);
        }
    }

    private void take(String name, Tensor tensor) {
        given.put(name, Values.of(tensor));
    }

    private int row(Values rows, long[] outer, long head, long token) {
        return isLengthFirst(rows.shape.length) ? rows.at(outer, token, head, 0) : rows.at(outer, head, token, 0);
    }

    /** Only packed rows have three axes. */
    private boolean isLengthFirst(int rank) {
        return rank == 3 || options.layout() == Layout.BSHD;
    }

    private long heads(Tensor rows) {
        return rows.size(rows.rank() - (isLengthFirst(rows.rank()) ? 2 : 3));
    }

    private double length(Tensor rows) {
        return (double) rows.size(rows.rank() - (isLengthFirst(rows.rank()) ? 3 : 2));
    }

    private double cap(double score) {
        double cap = options.softcap().orElse(0);
        return cap == 0 ? score : cap * Math.tanh(score / cap);
    }

    private double dot(String one, int oneAt, String other, int otherAt, int size) {
        double[] a = given.get(one).elements, b = given.get(other).elements;
        double sum = 0;
        for (int d = 0; d < size; d++) {
            sum += a[oneAt + d] * b[otherAt + d];
        }
        return sum;
    }

    /** Adds a multiple of an input's row to a result's. */
    private void add(String result, int resultAt, double factor, String input, int inputAt, int size) {
        double[] sums = results.get(result).elements, terms = given.get(input).elements;
        for (int d = 0; d < size; d++) {
            sums[resultAt + d] += factor * terms[inputAt + d];
        }
    }

    private static double exp(double score, double max) {
        return score == Double.NEGATIVE_INFINITY ? 0 : Math.exp(score - max);
    }
}
