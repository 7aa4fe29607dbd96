package uk.ac.manchester.tornado.api.runtime;

import dev.attention4j.sim.SimulatedRuntime;
import uk.ac.manchester.tornado.api.TornadoRuntime;

/** The way to the runtime. */
public class TornadoRuntimeProvider {
    private static final TornadoRuntime RUNTIME = new SimulatedRuntime();

    private TornadoRuntimeProvider() {}

    public static TornadoRuntime getTornadoRuntime() {
        return RUNTIME;
    }
}
