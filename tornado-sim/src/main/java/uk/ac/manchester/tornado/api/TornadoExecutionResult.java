package uk.ac.manchester.tornado.api;

import dev.attention4j.sim.DeviceMemory;
import java.util.Arrays;

/** The way to the arrays that an execution left on the device. */
public class TornadoExecutionResult {
    private final DeviceMemory memory;
    private final TornadoProfilerResult times;

    TornadoExecutionResult(DeviceMemory memory, TornadoProfilerResult times) {
        this.memory = memory;
        this.times = times;
    }

    public TornadoProfilerResult getProfilerResult() {
        return times;
    }

    public TornadoExecutionResult transferToHost(Object... objects) {
        Arrays.stream(objects).forEach(memory::download);
        return this;
    }
}
