package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Merger;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Exact attention, forward and backward. Any number of threads may call these methods at once, and each waits for its
 * results. For a hot loop, {@link #prepare} once instead; for decoding, see {@link KvCache}.
 *
 * <p>Bad input is an {@link IllegalArgumentException}, thrown before anything is written. Valid input that the engine
 * asked for cannot run is a {@link RefusalException}, and a fault while running an {@link AttentionException}.
 */
public final class Attention {
    private Attention() {}

    /**
     * Runs forward on row-major arrays, {@code [batch, heads, length, headSize]} in the default layout. The numbers of
     * queries and keys follow from the arrays' lengths.
     *
     * @return the output, shaped as {@code q}
     */
    public static float[] forward(
            float[] q, float[] k, float[] v, int batch, int heads, int headSize, Options options) {
        require(
                batch > 0 && heads > 0 && headSize > 0,
                () -> "batch, heads and head size must be positive, but are " + List.of(batch, heads, headSize));
        long[] shape = {batch, heads, 0, headSize};
        var inputs =
                Inputs.of(wrap("q", q, shape, options), wrap("k", k, shape, options), wrap("v", v, shape, options));
        float[] out = new float[q.length];
        long[] rows = inputs.q().shape();
        Tensor lse = Tensor.of(new float[q.length / headSize], rows[0], rows[1], rows[2]);
        forward(inputs, options, new Result(Tensor.of(out, rows), lse));
        return out;
    }

    /** Runs forward into new tensors. */
    public static Result forward(Inputs inputs, Options options) {
        Call call = onHost(inputs, options, Set.of());
        var route = Planner.INSTALLED.route(call.problem(), options);
        Result result = call.newResult();
        route.run(call.targets(result));
        return result;
    }

    /** Runs forward into the caller's tensors, which may overlap the inputs. */
    public static void forward(Inputs inputs, Options options, Result into) {
        Call call = onHost(inputs, options, Set.of());
        call.deliver(run(call, options, call.targets(into)), into);
    }

    /** Runs forward and then backward, for the inputs' {@linkplain Inputs#withDout dout}, and returns every gradient. */
    public static Gradients backward(Inputs inputs, Options options) {
        return backward(inputs, options, Call.allGradients(inputs));
    }

    /** Runs forward and then backward, and pays only for the gradients that are wanted. */
    public static Gradients backward(Inputs inputs, Options options, Set<Gradient> wanted) {
        Call call = onHost(inputs, options, wanted);
        Gradients gradients = call.newGradients(wanted);
        call.deliver(run(call, options, call.targets(call.newResult(), gradients)), gradients);
        return gradients;
    }

    /** Runs forward into {@code result}, and then backward into those gradients that are present. */
    public static void backward(Inputs inputs, Options options, Result result, Gradients gradients) {
        Call call = onHost(inputs, options, gradients.present());
        Map<Slot, Tensor> targets = run(call, options, call.targets(result, gradients));
        call.deliver(targets, result);
        call.deliver(targets, gradients);
    }

    /** Says how forward would run, and runs nothing. The tensors may be {@linkplain Tensor#placeholder placeholders}. */
    public static Plan plan(Inputs inputs, Options options) {
        return plan(inputs, options, Set.of());
    }

    /** Says how forward and backward would run. */
    public static Plan plan(Inputs inputs, Options options, Set<Gradient> wanted) {
        return Planner.INSTALLED.route(Call.of(inputs, options, wanted).problem(), options);
    }

    /**
     * Allocates the buffers for forward on inputs like these, or with fewer sequences, queries or keys. It uploads
     * nothing, so the tensors may be {@linkplain Tensor#placeholder placeholders}.
     */
    public static PreparedAttention prepare(Inputs capacity, Options options) {
        return prepare(capacity, options, Set.of());
    }

    /** Prepares forward, and backward for these gradients or some of them. */
    public static PreparedAttention prepare(Inputs capacity, Options options, Set<Gradient> gradients) {
        return new PreparedAttention(Planner.INSTALLED, capacity, options, gradients);
    }

    /**
     * Binds forward to the caller's own {@linkplain Tensor#onDevice device memory}, on {@link Engine#TENSOR_CORE}, in the
     * CUDA context that is current or else the device's primary one. Lengths, offsets and page tables stay on the host.
     */
    public static BoundAttention bind(Inputs inputs, Options options, Result result) {
        return bind(inputs, options, result, Gradients.none());
    }

    /** Binds forward, and backward for the gradients that are present. */
    public static BoundAttention bind(Inputs inputs, Options options, Result result, Gradients gradients) {
        return new BoundAttention(Planner.INSTALLED, inputs, options, result, gradients);
    }

    /**
     * Merges the results of the same queries on disjoint sets of keys into the result on all of them. Rows that saw no
     * key in any part stay empty. Give sinks to one part only.
     */
    public static Result merge(Result... parts) {
        return Merger.merge(List.of(parts));
    }

    /** Returns every device of every engine, in the order in which {@link Engine#AUTO} would take them. */
    public static List<Device> devices() {
        return Planner.INSTALLED.devices();
    }

    private static Call onHost(Inputs inputs, Options options, Set<Gradient> wanted) {
        Call call = Call.of(inputs, options, wanted);
        call.requireHostInputs(false);
        return call;
    }

    private static Map<Slot, Tensor> run(Call call, Options options, Map<Slot, Tensor> outputs) {
        Planner.INSTALLED.route(call.problem(), options).run(Checks.writable(outputs));
        return outputs;
    }

    private static Tensor wrap(String name, float[] values, long[] shape, Options options) {
        long perToken = Tensor.placeholder(DataType.FLOAT32, shape[0], shape[1], shape[3])
                .elements();
        require(
                values.length % perToken == 0,
                () -> name + " has " + values.length + " elements, which is no multiple of batch × heads × head size = "
                        + perToken);
        long length = values.length / perToken;
        return options.layout() == Layout.BHSD
                ? Tensor.of(values, shape[0], shape[1], length, shape[3])
                : Tensor.of(values, shape[0], length, shape[1], shape[3]);
    }
}
