package dev.attention4j.mpi;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.Plan;
import dev.attention4j.Tensor;
import dev.attention4j.mpi.RunBuffer.Allocator;
import dev.attention4j.mpi.TokenSlice.Run;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;

/** One rank's description of a call. It holds no tensor. */
final class RingJob {
    final TokenSlice slice;
    final DataType type;

    /** The options, with the engine and the device fixed. */
    final Options options;

    /** The shapes for one token. */
    final Tensor q;

    final Tensor k;
    final Tensor v;
    final Tensor out;
    final Tensor lse;
    private final int axis;

    /** Requires a valid call. */
    RingJob(Tensor q, Tensor k, Tensor v, TokenSlice slice, Options given) {
        require(q.rank() >= 4, "q must have axes for batch, heads, tokens and size, but is " + q);
        require(given.dropout() == 0, "a ring takes no dropout, whose pattern would depend on the slices");
        require(
                given.score().isEmpty() && given.visible().isEmpty(),
                "a ring takes no score or mask function, which would count p and j from the start of each slice");
        Plan plan = Attention.plan(Inputs.of(q, k, v), given);
        axis = q.rank() - (given.layout() == Layout.BHSD ? 2 : 3);
        require(
                q.type() == k.type() && q.rank() == k.rank(),
                "q and k must have one type and rank, but are " + q + " and " + k);
        require(
                q.size(axis) == slice.length() && k.size(axis) == slice.length(),
                "its slice has " + slice.length() + " tokens, but q is " + q + " and k is " + k);
        this.slice = slice;
        type = q.type();
        options = given.withEngine(plan.engine()).withDevice(plan.device().id());
        this.q = withTokens(q, 1);
        this.k = withTokens(k, 1);
        this.v = withTokens(v, 1);
        long[] shape = this.q.shape();
        shape[shape.length - 1] = v.size(shape.length - 1);
        out = Tensor.placeholder(type, shape);
        lse = Tensor.placeholder(DataType.FLOAT32, Arrays.copyOf(shape, shape.length - 1));
    }

    /** Returns what all ranks must have alike. Engines, devices and tiles may differ. */
    List<String> terms() {
        return List.of(
                "a forward",
                "layout " + options.layout(),
                "q of " + q + " for each token",
                "k of " + k + " for each token",
                "v of " + v + " for each token",
                "causal " + options.isCausal(),
                "window " + options.windowLeft() + "," + options.windowRight(),
                "query offset " + options.queryOffset().orElse(0),
                "scale " + (float) options.scale().orElse(1 / Math.sqrt((double) q.size(q.rank() - 1))),
                "softcap " + (float) options.softcap().orElse(0));
    }

    /**
     * Returns the type of q in forward. With f32, each part's out is f32 too; but tensor cores are faster in 16 bits.
     */
    DataType forwardType() {
        return options.engine() == Engine.TENSOR_CORE ? type : DataType.FLOAT32;
    }

    /** Requires one of the caller's tensors to have a shape for each token of the slice. */
    void requireLike(String name, Tensor tensor, Tensor perToken) {
        Tensor like = withTokens(perToken, slice.length());
        require(
                tensor.type() == like.type() && Arrays.equals(tensor.shape(), like.shape()),
                name + " must be " + like + ", but is " + tensor);
    }

    RunBuffer buffer(Allocator allocator, DataType elementType, long tokens, Tensor... shapes) {
        return RunBuffer.allocate(allocator, elementType, tokens, axis, List.of(shapes));
    }

    /** Visits each of its runs of queries with each run of keys of which it sees any. */
    void forEachPair(TokenSlice keys, BiConsumer<Run, Run> visitor) {
        long left = options.windowLeft();
        long right = options.isCausal() ? 0 : options.windowRight();
        for (Run queries : slice.runs) {
            for (Run run : keys.runs) {
                long first = offset(queries, run);
                long last = first + queries.length() - 1;
                if ((right < 0 || -last <= right) && (left < 0 || first - (run.length() - 1) <= left)) {
                    visitor.accept(queries, run);
                }
            }
        }
    }

    /** Returns the position of a run's first query, counted from a run's first key. */
    long offset(Run queries, Run keys) {
        return queries.from() + options.queryOffset().orElse(0) - keys.from();
    }

    private Tensor withTokens(Tensor like, long tokens) {
        long[] shape = like.shape();
        shape[axis] = tokens;
        return Tensor.placeholder(like.type(), shape);
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException(otherwise);
        }
    }
}
