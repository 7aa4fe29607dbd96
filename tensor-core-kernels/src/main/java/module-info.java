/** NVIDIA kernels as Java that emits PTX. */
@SuppressWarnings("module") // The library is built later.
module dev.attention4j.kernels.tensorcore {
    exports dev.attention4j.kernels.attention to
            dev.attention4j;
    exports dev.attention4j.kernels.hopper to
            dev.attention4j;
    exports dev.attention4j.kernels.mma to
            dev.attention4j;
    exports dev.attention4j.kernels.ptx to
            dev.attention4j;
    exports dev.attention4j.kernels.screening to
            dev.attention4j;
    exports dev.attention4j.kernels.support to
            dev.attention4j;
    exports dev.attention4j.kernels.transfer to
            dev.attention4j;
    exports dev.attention4j.kernels.tile to
            dev.attention4j;
}
