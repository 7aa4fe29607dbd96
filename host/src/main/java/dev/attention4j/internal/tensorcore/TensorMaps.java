package dev.attention4j.internal.tensorcore;

import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.TiledTensor;
import dev.attention4j.internal.cuda.TiledTensor.Axis;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.hopper.Box;
import dev.attention4j.kernels.hopper.HopperRecipe;
import dev.attention4j.kernels.tile.SharedTile;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** Adds a tensor map for each {@link Box} of a kernel to its block of parameters. */
final class TensorMaps {
    /** Stands in for the stride of an axis along which no copy steps, since the driver takes no zero there. */
    private static final long ANY_STRIDE = 16;

    private TensorMaps() {}

    static byte[] parameters(Context context, Launch launch) {
        Arguments arguments = launch.arguments();
        if (!(launch.recipe() instanceof HopperRecipe recipe) || launch.blocks() == 0) {
            return arguments.bytes();
        }
        ByteBuffer block = ByteBuffer.wrap(
                Arrays.copyOf(arguments.bytes(), recipe.traffic().parameterBytes()));
        block.position(Box.MAPS_OFFSET);
        recipe.traffic().boxes().forEach(box -> block.put(context.encode(tiled(box, arguments))));
        return block.array();
    }

    private static TiledTensor tiled(Box box, Arguments arguments) {
        Operand operand = box.operand();
        long rows = arguments.size(operand, Operand.ROW);
        long rowStride = Math.max(ANY_STRIDE, arguments.stride(operand, Operand.ROW));
        List<Axis> axes = List.of(
                new Axis(box.columns(), 2, SharedTile.PANEL),
                new Axis(Math.max(1, rows), rowStride, box.run()),
                new Axis(rows + 1, rowStride, 1),
                outer(arguments, operand, 1),
                outer(arguments, operand, 0));
        return new TiledTensor(arguments.address(operand) - rows * rowStride, axes);
    }

    private static Axis outer(Arguments arguments, Operand operand, int axis) {
        long stride = arguments.stride(operand, axis);
        return stride == 0 ? new Axis(1, ANY_STRIDE, 1) : new Axis(arguments.size(operand, axis), stride, 1);
    }
}
