package dev.attention4j.sim;

import java.util.IdentityHashMap;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The device's twin of each host array, for one execution plan. */
public final class DeviceMemory {
    /** All ones is a NaN in every float type, and -1 as an index. */
    private static final byte POISON = -1;

    private final IdentityHashMap<TornadoNativeArray, TornadoNativeArray> twins = new IdentityHashMap<>();

    /** Returns what a kernel sees of an argument. */
    Object onDevice(Object argument) {
        return argument instanceof TornadoNativeArray array ? twin(array) : argument;
    }

    TornadoNativeArray twin(TornadoNativeArray array) {
        return twins.computeIfAbsent(array, DeviceMemory::allocate);
    }

    void upload(Object argument) {
        if (argument instanceof TornadoNativeArray array) {
            twin(array).getSegment().copyFrom(array.getSegment());
        }
    }

    public void download(Object argument) {
        if (!(argument instanceof TornadoNativeArray array) || !twins.containsKey(array)) {
            throw new SimulationError(argument + " is not on the device");
        }
        array.getSegment().copyFrom(twin(array).getSegment());
    }

    public void free(Graph graph) {
        graph.owned().forEach(twins::remove);
    }

    private static TornadoNativeArray allocate(TornadoNativeArray array) {
        TornadoNativeArray twin = switch (array) {
            case FloatArray _ -> new FloatArray(array.getSize());
            case IntArray _ -> new IntArray(array.getSize());
            case ShortArray _, HalfFloatArray _ -> new ShortArray(array.getSize());
            case ByteArray _ -> new ByteArray(array.getSize());
        };
        twin.getSegment().fill(POISON);
        return twin;
    }
}
