package dev.attention4j.kernels.ptx;

/**
 * A barrier for some of a block's warps.
 *
 * @param name from 1 to 15
 * @param warps how many must arrive before it opens
 */
public record NamedBarrier(I32 name, int warps) {
    /** Waits for the others, and sees what they have written. */
    public void sync() {
        name.ptx.emit("bar.sync", name, warps * Ptx.WARP);
    }

    /** Counts as having come, and goes on. */
    public void arrive() {
        name.ptx.emit("bar.arrive", name, warps * Ptx.WARP);
    }
}
