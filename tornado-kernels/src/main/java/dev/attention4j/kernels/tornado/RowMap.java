package dev.attention4j.kernels.tornado;

/** Where the rows of an {@link Axis} start in one tensor's array. The elements of a row are neighbours. */
final class RowMap {
    final Axis axis;
    final int step;

    private final int origin;
    private final int pageStep;

    /** @param tensor where its layout is in the block, such as {@link LaunchBlock#Q} */
    RowMap(LaunchBlock launch, int tensor, Axis axis) {
        this.axis = axis;
        pageStep = launch.get(tensor + 1);
        step = launch.get(tensor + 3);
        origin = launch.get(tensor)
                + axis.outer * pageStep
                + axis.head * launch.get(tensor + 2)
                + (axis.pageSize == 0 ? axis.start * step : 0);
    }

    int at(int index) {
        int at = origin + index * step;
        if (axis.pageSize > 0) {
            at = origin + axis.page(index) * pageStep + index % axis.pageSize * step;
        }
        return at;
    }
}
