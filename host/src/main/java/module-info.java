/** Exact flash attention, forward and backward. TornadoVM and the Vector API are used if the JVM has them. */
@SuppressWarnings("module") // The command line and the benchmarks are built later.
module dev.attention4j {
    requires dev.attention4j.kernels.tensorcore;
    requires dev.attention4j.kernels.tornado;
    requires jdk.management;
    requires static jdk.jfr;
    // Brings tornado.api with it. Not transitive, or no user could compile without TornadoVM.
    requires static tornado.runtime;

    exports dev.attention4j;
    exports dev.attention4j.tornado;
    exports dev.attention4j.internal.base to
            dev.attention4j.cli;
    exports dev.attention4j.internal.check to
            dev.attention4j.bench,
            dev.attention4j.cli;
    exports dev.attention4j.internal.cpu to
            dev.attention4j.cli;
    exports dev.attention4j.internal.engine to
            dev.attention4j.cli;
    exports dev.attention4j.internal.files to
            dev.attention4j.cli;
    exports dev.attention4j.internal.function to
            dev.attention4j.cli;
    exports dev.attention4j.internal.mask to
            dev.attention4j.cli;
    exports dev.attention4j.internal.memory to
            dev.attention4j.cli;
    exports dev.attention4j.internal.plan to
            dev.attention4j.cli;
    exports dev.attention4j.internal.problem to
            dev.attention4j.bench,
            dev.attention4j.cli;
    exports dev.attention4j.internal.reference to
            dev.attention4j.cli;
    exports dev.attention4j.internal.tuning to
            dev.attention4j.cli;

    // TornadoVM reads the fields of the lambdas that name kernels.
    opens dev.attention4j.internal.tornado to
            tornado.runtime;

    provides uk.ac.manchester.tornado.runtime.library.spi.TornadoLibraryProvider with
            dev.attention4j.internal.graph.TensorCoreLibrary;
}
