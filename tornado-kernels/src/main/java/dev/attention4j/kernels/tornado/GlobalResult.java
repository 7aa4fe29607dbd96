package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/**
 * One head's part of out, lse or a gradient. TornadoVM takes an array that is put in a field as read too, and so keeps the
 * rest of one that holds more than the result.
 */
final class GlobalResult {
    final int length;
    private final FloatArray floats;
    private final RowMap rows;

    /** @param tensor where its layout is in the block, such as {@link LaunchBlock#OUT} */
    GlobalResult(FloatArray floats, LaunchBlock launch, int tensor, Axis axis) {
        this.floats = floats;
        length = axis.length;
        rows = new RowMap(launch, tensor, axis);
    }

    void set(int row, int column, float value) {
        floats.set(rows.at(row) + column, value);
    }
}
