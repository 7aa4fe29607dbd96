package dev.attention4j.internal.graph;

import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.common.LibraryTaskDescriptor;
import uk.ac.manchester.tornado.runtime.common.TornadoXPUDevice;
import uk.ac.manchester.tornado.runtime.library.spi.LibraryContext;
import uk.ac.manchester.tornado.runtime.library.spi.LibraryInvocation;
import uk.ac.manchester.tornado.runtime.library.spi.TornadoLibraryProvider;
import uk.ac.manchester.tornado.runtime.library.spi.TornadoNativeStreamSupport;

/** The service through which TornadoVM calls a {@link GraphLibraryCall}. */
public final class TensorCoreLibrary implements TornadoLibraryProvider {
    static final String NAME = "attention4j";

    private record PlanContext(LongSupplier stream, Map<GraphLibraryCall, GraphLibraryCall.Loaded> calls)
            implements LibraryContext {
        GraphLibraryCall.Loaded loaded(GraphLibraryCall.Task task) {
            return calls.computeIfAbsent(task.call(), call -> call.new Loaded());
        }
    }

    public TensorCoreLibrary() {}

    @Override
    public String libraryName() {
        return NAME;
    }

    @Override
    public boolean canHandle(TornadoXPUDevice device) {
        return device instanceof TornadoNativeStreamSupport;
    }

    @Override
    public LibraryContext createContext(TornadoXPUDevice device, long executionPlanId) {
        return new PlanContext(
                () -> ((TornadoNativeStreamSupport) device).getNativeStream(executionPlanId), new HashMap<>());
    }

    @Override
    public void prepare(LibraryTaskDescriptor descriptor, LibraryContext context) {
        ((PlanContext) context)
                .loaded((GraphLibraryCall.Task) descriptor.getTuning())
                .prepare();
    }

    @Override
    public void dispatch(String functionName, LibraryInvocation invocation) {
        var context = (PlanContext) invocation.getContext();
        var task = (GraphLibraryCall.Task) invocation.getTuning();
        long[] addresses = IntStream.range(0, invocation.getNumArgs())
                .mapToLong(invocation::getDevicePointer)
                .toArray();
        context.loaded(task).enqueue(task, addresses, context.stream.getAsLong());
    }

    @Override
    public void destroyContext(LibraryContext context) {
        ((PlanContext) context).calls.values().forEach(GraphLibraryCall.Loaded::close);
    }
}
