/** Java kernels for TornadoVM. Open, since each of its back ends reads the fields of a kernel's arguments. */
@SuppressWarnings("module") // The library is built later.
open module dev.attention4j.kernels.tornado {
    requires static tornado.runtime;

    exports dev.attention4j.kernels.tornado to
            dev.attention4j;
}
