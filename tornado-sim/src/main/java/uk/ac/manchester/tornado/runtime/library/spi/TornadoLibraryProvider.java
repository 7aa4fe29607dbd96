package uk.ac.manchester.tornado.runtime.library.spi;

import uk.ac.manchester.tornado.api.common.LibraryTaskDescriptor;
import uk.ac.manchester.tornado.runtime.common.TornadoXPUDevice;

/** A library whose functions can be tasks, which TornadoVM finds as a service. */
public interface TornadoLibraryProvider {
    String libraryName();

    boolean canHandle(TornadoXPUDevice device);

    LibraryContext createContext(TornadoXPUDevice device, long executionPlanId);

    /** Called before each dispatch, and before the capture of a CUDA graph starts. */
    default void prepare(LibraryTaskDescriptor descriptor, LibraryContext context) {}

    void dispatch(String functionName, LibraryInvocation invocation);

    void destroyContext(LibraryContext context);
}
