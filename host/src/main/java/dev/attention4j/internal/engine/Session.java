package dev.attention4j.internal.engine;

import dev.attention4j.Counters;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Capacity;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * An engine's buffers and kernels for problems up to one capacity. After warm-up nothing here compiles or allocates on
 * the device. Used by one thread at a time, though not always the same one; callers keep to the order of the steps.
 *
 * <p>Host tensors may have any strides and alignment, and may lie on the heap or in a confined arena. Once a method
 * returns, it has no more use for their elements.
 */
public interface Session extends AutoCloseable {
    /**
     * Makes {@code problem} the current one, with its sequences and seed, and copies the named inputs; the others keep
     * their contents and have not changed shape. Slot MASK also stands for a {@link Problem#summary}, which is no
     * longer than the capacity's. The problem has no {@link Capacity#excess}, and the capacity's settings. Its lengths
     * may be any that its tensors hold, and the session may run short queries with other kernels than long ones.
     */
    void upload(Problem problem, Set<Slot> inputs);

    /** Summarises the dense mask that was just uploaded. Need not wait. A benchmark may repeat it. */
    void summarizeMask();

    /** Starts forward. Need not wait. */
    void forward();

    /** Starts backward, after a forward, for some of the capacity's gradients. Need not wait. */
    void backward(Set<Gradient> wanted);

    /** Waits until the device is done, and throws if it failed. */
    void synchronize();

    /**
     * Waits, and copies an output of the current problem to a tensor of its 4-D shape and of its type, or f32. Rows that
     * lie outside every sequence may hold anything, but every element of DBIAS and DSINKS counts.
     */
    void download(Slot output, Tensor target);

    /**
     * Writes new tokens into paged keys and values. K and V of such a session may never have been uploaded.
     *
     * @param k {@code [1,Hkv,tokens,D]}, with at most {@link Problem#queryCapacity} tokens
     * @param v the same with Dv
     * @param rows for each token, its page times the page size plus its place in the page
     */
    void append(Tensor k, Tensor v, long[] rows);

    /**
     * Uploads no tensor but the page table, of which only a few entries have changed; an engine overrides this to move
     * only those.
     *
     * @param entries their row-major indices in the table: at most as many as it has rows
     */
    default void remap(Problem problem, int[] entries) {
        upload(problem, Set.of(Slot.PAGE_TABLE));
    }

    /** Copies the first {@code rows} keys and values of one page to another, on the device. */
    void copyPage(int from, int to, int rows);

    Counters counters();

    /** Returns what the driver tells of the forward kernel that ran last, if it tells anything. */
    default Optional<Occupancy> occupancy() {
        return Optional.empty();
    }

    @Override
    void close();

    /** Uploads a problem's inputs, and summarises its mask if that is among them. */
    default void load(Problem problem, Set<Slot> inputs) {
        upload(problem, inputs);
        if (inputs.contains(Slot.MASK) && problem.has(Slot.MASK)) {
            summarizeMask();
        }
    }

    /** Takes all the steps of one call. */
    default void run(Problem problem, Map<Slot, Tensor> outputs) {
        load(problem, problem.inputSlots());
        if (problem.runsForward()) {
            forward();
        }
        if (!problem.gradients().isEmpty()) {
            backward(problem.gradients());
        }
        outputs.forEach(this::download);
    }
}
