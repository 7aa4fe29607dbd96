package uk.ac.manchester.tornado.runtime.library.spi;

/** A device that lends its stream to libraries. */
public interface TornadoNativeStreamSupport {
    long getNativeStream(long executionPlanId);
}
