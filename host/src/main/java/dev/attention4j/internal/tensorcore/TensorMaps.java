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
    /** So many bytes, {@link Box#ROWS} times, are 2⁶⁴. */
    private static final long FULL_TURN = 1L << 34;

    /** The driver takes no stride of zero. */
    private static final Axis UNUSED = new Axis(1, Box.STEP, 1);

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
        if (operand == Operand.BIAS) {
            return bias(box, arguments);
        }
        long rowStride = Math.max(Box.STEP, arguments.stride(operand, Operand.ROW));
        long lastEnd = (arguments.size(operand, 0) - 1L) * arguments.stride(operand, 0)
                + arguments.size(operand, Operand.ROW) * rowStride;
        List<Axis> axes = List.of(
                new Axis(box.columns(), 2, SharedTile.PANEL),
                new Axis(Box.ROWS, rowStride, box.run()),
                outer(arguments, operand, 1),
                new Axis(lastEnd / Box.STEP + 1, Box.STEP, 1),
                new Axis(Box.ROWS + 1L, FULL_TURN - rowStride, 1));
        return new TiledTensor(arguments.address(operand), axes);
    }

    private static TiledTensor bias(Box box, Arguments arguments) {
        Operand bias = box.operand();
        List<Axis> axes = List.of(
                new Axis(arguments.size(bias, Operand.COLUMN), 2, SharedTile.PANEL),
                new Axis(arguments.size(bias, Operand.ROW), arguments.stride(bias, Operand.ROW), box.run()),
                outer(arguments, bias, 1),
                outer(arguments, bias, 0),
                UNUSED);
        return new TiledTensor(arguments.address(bias), axes);
    }

    private static Axis outer(Arguments arguments, Operand operand, int axis) {
        long stride = arguments.stride(operand, axis);
        return stride == 0 ? UNUSED : new Axis(arguments.size(operand, axis), stride, 1);
    }
}
