package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.function.Linker;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Tensors;
import java.util.List;

/**
 * Makes the row-major tensors that engines use in place of those of the caller's that have no 4-D view: one whose batch
 * axes do not step evenly, or a gradient that several sequences share.
 */
public interface StandIns {
    StandIns HOST = new OnHost(true);

    /** For a call that reads the caller's tensors on a card anew at each launch, and so can use no copy of a table there. */
    StandIns BOUND = new OnHost(false);

    /** Returns a row-major copy. */
    Tensor forInput(Slot slot, Tensor input);

    /** Returns a function's tables end to end, in one type. */
    Tensor forTables(Slot slot, DataType type, List<Tensor> tables);

    /** Returns room, of the output's type or f32, with a shape to which the output broadcasts. */
    Tensor forOutput(Slot slot, Tensor output, long[] shape);

    /** Overwrites an output with its stand-in, summed in float32 over the axes along which the output broadcasts. */
    void deliver(Tensor standIn, Tensor output);

    /** Serves any tensor through the host, and waits for one that is on a card. */
    final class OnHost implements StandIns {
        private final boolean copiesTables;

        private OnHost(boolean copiesTables) {
            this.copiesTables = copiesTables;
        }

        @Override
        public Tensor forTables(Slot slot, DataType type, List<Tensor> tables) {
            require(
                    copiesTables || tables.stream().noneMatch(Tensors::isOnCard),
                    () -> "a bound call takes its " + slot + " on the host, or on the card as one contiguous " + type
                            + " tensor, but has " + tables);
            return Linker.join(type, tables);
        }

        @Override
        public Tensor forInput(Slot slot, Tensor input) {
            if (input.location() == Tensor.Location.NONE) {
                return Tensor.placeholder(input.type(), input.shape());
            }
            Tensors.requireUsable(slot, input);
            return input.copyAs(input.type());
        }

        @Override
        public Tensor forOutput(Slot slot, Tensor output, long[] shape) {
            Tensors.requireWritable(slot, output);
            boolean summed = output.broadcastTo(shape).elements() != output.elements();
            return Tensor.allocate(summed ? DataType.FLOAT32 : output.type(), shape);
        }

        @Override
        public void deliver(Tensor standIn, Tensor output) {
            if (standIn.elements() == output.elements()) {
                output.copyFrom(standIn.reshape(output.shape()));
            } else {
                Tensor sums = Tensor.allocate(DataType.FLOAT32, output.shape());
                Copier.add(standIn, sums.broadcastTo(standIn.shape()));
                output.copyFrom(sums);
            }
        }
    }
}
