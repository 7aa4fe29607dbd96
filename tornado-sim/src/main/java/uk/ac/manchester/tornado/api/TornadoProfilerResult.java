package uk.ac.manchester.tornado.api;

/** The times of one execution. */
public class TornadoProfilerResult {
    private final long nanoseconds;

    TornadoProfilerResult(long nanoseconds) {
        this.nanoseconds = nanoseconds;
    }

    /** Returns nanoseconds, or 0 if the profiler was off. */
    public long getDeviceKernelTime() {
        return nanoseconds;
    }
}
