package dev.attention4j.internal.engine;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;

/**
 * A session's own memory for operands: one buffer for each slot. Its copies run on the session's queue, on the terms of
 * {@link WorkQueue#copy}. Where the host cannot describe a buffer, a placeholder stands for it.
 */
public interface Store {
    /** Returns whether the engine can use a tensor where it lies. */
    boolean takes(Tensor tensor);

    /** Allocates now the buffers of these slots, each for its 4-D tensor or a smaller one. */
    default void reserve(Map<Slot, Tensor> largest) {}

    /** Returns a slot's buffer, with the type and shape of {@code like}. */
    Tensor buffer(Slot slot, Tensor like);

    /** Copies some inputs to their buffers, and returns the problem on those. */
    Problem upload(Problem problem, Set<Slot> inputs);

    /** Copies the buffers of a problem's results, as the last pass left them, to tensors of their type or f32. */
    void download(Problem problem, Map<Slot, Tensor> targets);

    /**
     * Writes new tokens into some pages of the buffers; see {@link WorkQueue#scatter}.
     *
     * @param tokens K; V, unless it is a part of K; and both scales, if each token has its own. Tokens for 8-bit pages
     *     have the pages' type.
     */
    void append(Map<Slot, Transfer> tokens, Tensor rows);

    /** Copies rows within the buffers that {@link #append} writes, whose pages are so many layers of equal size. */
    void copyRows(Set<Slot> slots, RowCopy copy, int layers);

    /**
     * Brings some entries of the buffer of a page table up to date.
     *
     * @param entries their row-major indices: at most as many as the table has rows
     */
    void remap(Tensor table, int[] entries);
}
