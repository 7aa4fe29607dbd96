package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.memory.Tensors;
import java.util.Arrays;

/** The {@code [B,Lk]} tensor with which tokenizers mark padding, which engines see as a dense mask. */
final class AttentionMask {
    private AttentionMask() {}

    /** Checks the caller's tensor, and returns booleans {@code [B,1,1,Lk]} with its batch axes. */
    static Tensor asMask(Tensor given, Tensor q, Problem problem) {
        require(
                !given.type().isFloat(),
                () -> "attention_mask must hold booleans or integers, but is " + given
                        + "; convert ones and zeros to integers, or give numbers to add to the scores as bias");
        MaskRule.Extent extent = problem.extent();
        require(
                fits(given, q, problem),
                () -> "attention_mask must be [" + extent.batch() + ", " + extent.keys()
                        + "], with an entry for each key of each sequence, but is " + given
                        + (given.rank() > 2 ? "; give one that has axes for heads or queries as mask" : ""));
        int keys = given.rank() - 1;
        return booleans(given).insertAxis(keys).insertAxis(keys);
    }

    /** Refuses a mask or bias that cannot broadcast, and whose rows seem meant for the sequences. */
    static void requireNotMistaken(Slot slot, Tensor tensor, MaskRule.Extent extent) {
        long rows = tensor.rank() == 2 ? tensor.size(0) : 1;
        require(
                rows == 1 || rows == extent.queries() || rows != extent.batch(),
                () -> slot + " must broadcast to " + Arrays.toString(extent.toArray()) + ", but is " + tensor
                        + "; if it has a row for each sequence, reshape it to [" + rows + ", 1, 1, " + tensor.size(1)
                        + "]"
                        + (slot == Slot.MASK ? ", or give it as attention_mask" : ""));
    }

    /** One entry never stands for all keys: that is a decoding step's mask, which has lost the tokens before it. */
    private static boolean fits(Tensor given, Tensor q, Problem problem) {
        if (given.rank() == 0 || given.rank() > Math.max(2, q.rank() - 2)) {
            return false;
        }
        long keys = given.size(given.rank() - 1);
        boolean hasKeys = problem.storage() == Storage.DENSE
                ? keys == problem.extent().keys()
                : keys >= problem.extent().keys();
        return hasKeys && (given.rank() == 1 || q.rank() > 4 || given.size(0) == 1 || given.size(0) == problem.batch());
    }

    private static Tensor booleans(Tensor given) {
        if (given.type() == DataType.BOOL) {
            return given;
        }
        return switch (given.location()) {
            case HOST -> given.copyAs(DataType.BOOL);
            case DEVICE -> Tensors.lowestBytes(given, DataType.BOOL);
            case NONE -> Tensor.placeholder(DataType.BOOL, given.shape());
        };
    }
}
