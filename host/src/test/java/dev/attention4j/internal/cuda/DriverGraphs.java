package dev.attention4j.internal.cuda;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.function.LongConsumer;

/** Captures CUDA graphs on a real card, as a caller's framework would. They live until the process ends. */
public final class DriverGraphs {
    /** The mode in which the driver refuses, on every thread, any call that a capture cannot hold. */
    private static final int STRICTEST = 0;

    private DriverGraphs() {}

    /** Returns a replay, which waits, of what an action enqueues on the stream that it is given. */
    public static Runnable capture(Context context, LongConsumer action) {
        var driver = (DriverContext) context;
        long stream = context.createStream();
        MemorySegment graph = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG);
        driver.call("cuStreamBeginCapture_v2", stream, STRICTEST);
        action.accept(stream);
        driver.call("cuStreamEndCapture", stream, graph);
        long executable = driver.get("cuGraphInstantiateWithFlags", graph.get(ValueLayout.JAVA_LONG, 0), 0L);
        return () -> {
            driver.call("cuGraphLaunch", executable, stream);
            context.synchronize(stream);
        };
    }
}
