package dev.attention4j.internal.problem;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.memory.Copier;
import java.util.Map;

/**
 * Makes the row-major tensors that engines use in place of those of the caller's that have no 4-D view: one whose batch
 * axes do not step evenly, or a gradient that several sequences share. A stand-in lies where its original does.
 */
public interface StandIns {
    StandIns HOST = new OnHost();

    /** Returns a row-major copy. */
    Tensor forInput(Slot slot, Tensor input);

    /** Returns room, of the output's type or f32, with a shape to which the output broadcasts. */
    Tensor forOutput(Slot slot, Tensor output, long[] shape);

    /** Overwrites an output with its stand-in, summed in float32 over the axes along which the output broadcasts. */
    void deliver(Tensor standIn, Tensor output);

    /** Serves host tensors and placeholders. */
    final class OnHost implements StandIns {
        private OnHost() {}

        @Override
        public Tensor forInput(Slot slot, Tensor input) {
            if (input.location() == Tensor.Location.NONE) {
                return Tensor.placeholder(input.type(), input.shape());
            }
            requireOffDevice(slot, input);
            Checks.requireOnHost(slot, input);
            return input.copyAs(input.type());
        }

        @Override
        public Tensor forOutput(Slot slot, Tensor output, long[] shape) {
            requireOffDevice(slot, output);
            Checks.writable(Map.of(slot, output));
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

        private static void requireOffDevice(Slot slot, Tensor tensor) {
            Checks.require(
                    tensor.location() != Tensor.Location.DEVICE,
                    () -> "this call can neither copy nor sum on a device, so " + slot
                            + " must have every batch axis of q, with strides that make them one axis, but is "
                            + tensor);
        }
    }
}
