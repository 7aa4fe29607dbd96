package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Exact attention, forward and backward. Any number of threads may call these methods at once. For decoding, see
 * {@link KvCache}.
 *
 * <p>Tensors may lie anywhere, and new ones are allocated where q lies. If q, k, v and the outputs are on a card (see
 * {@link DeviceArena}), a call only enqueues, on {@linkplain Options#withStream its stream}, and can be captured. Any
 * other call waits for its results.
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
        forward(inputs, options, Tensor.of(out, inputs.q().shape()));
        return out;
    }

    /** Runs forward into new tensors. */
    public static Result forward(Inputs inputs, Options options) {
        return Calls.INSTALLED.forward(inputs, options);
    }

    /** Runs forward into the caller's tensors, which may overlap the inputs. */
    public static void forward(Inputs inputs, Options options, Result into) {
        Calls.INSTALLED.run(inputs, options, Set.of(), Outputs.of(into));
    }

    /** The same without {@code lse}. */
    public static void forward(Inputs inputs, Options options, Tensor out) {
        Calls.INSTALLED.run(inputs, options, Set.of(), Outputs.of(out));
    }

    /** Runs forward into new tensors, and keeps what backward needs of it. */
    public static SavedForward forwardSaving(Inputs inputs, Options options) {
        return new SavedForward(Planner.INSTALLED, inputs, options, Optional.empty());
    }

    /** The same into the caller's {@code out}, which may not overlap the inputs. */
    public static SavedForward forwardSaving(Inputs inputs, Options options, Tensor out) {
        return new SavedForward(Planner.INSTALLED, inputs, options, Optional.of(out));
    }

    /** Runs forward and then backward, for the inputs' {@linkplain Inputs#withDout dout}, and returns every gradient. */
    public static Gradients backward(Inputs inputs, Options options) {
        return backward(inputs, options, Call.allGradients(inputs, options));
    }

    /** Runs forward and then backward, and pays only for the gradients that are wanted. */
    public static Gradients backward(Inputs inputs, Options options, Set<Gradient> wanted) {
        return Calls.INSTALLED.backward(inputs, options, wanted);
    }

    /** Runs forward, unless the inputs have a {@linkplain Inputs#withTotal total}, and then backward into these gradients. */
    public static void backward(Inputs inputs, Options options, Gradients into) {
        Calls.INSTALLED.run(inputs, options, into.present(), Outputs.of(into));
    }

    /**
     * Runs forward into {@code result}, and then backward into those gradients that are present.
     *
     * @deprecated It runs forward again and overwrites the result. Use {@link #forwardSaving}, or
     *     {@link #backward(Inputs, Options, Gradients)}.
     */
    @Deprecated
    public static void backward(Inputs inputs, Options options, Result result, Gradients gradients) {
        require(inputs.total().isEmpty(), () -> "with a total no forward runs, so there is no result to write");
        Calls.INSTALLED.run(inputs, options, gradients.present(), Outputs.of(result, gradients));
    }

    /**
     * Repeats a typical call of yours for up to two seconds, or once if it takes longer, so that the next one like it is
     * fast. No bit of any result depends on it.
     */
    public static void warmUp(Runnable call) {
        WarmUp.run(call);
    }

    /** Says how forward would run, and runs nothing. The tensors may be {@linkplain Tensor#placeholder placeholders}. */
    public static Plan plan(Inputs inputs, Options options) {
        return plan(inputs, options, Set.of());
    }

    /** Says how forward and backward would run. */
    public static Plan plan(Inputs inputs, Options options, Set<Gradient> wanted) {
        return Calls.INSTALLED.plan(inputs, options, wanted);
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
     * Binds forward to the caller's own {@linkplain Tensor#onDevice device memory}, on {@link Engine#TENSOR_CORE} and the
     * card that holds it, in the CUDA context that is current or else the card's primary one.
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
        return Calls.INSTALLED.merge(List.of(parts));
    }

    /** Merges on a stream into the caller's result, which may be one of the parts. Each out may have any float type. */
    public static void merge(List<Result> parts, Result into, DeviceStream stream) {
        Calls.INSTALLED.merge(parts, into, Optional.of(stream.queue));
    }

    /** Returns every device of every engine, in the order in which {@link Engine#AUTO} would take them. */
    public static List<Device> devices() {
        return Planner.INSTALLED.devices();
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
