package dev.attention4j.kernels.tornado;

/** The iterations that are compiled into {@link RowForward}: one for each head and each work item that a launch can hold. */
public final class RowCount {
    public final int count;

    public RowCount(int count) {
        this.count = count;
    }
}
