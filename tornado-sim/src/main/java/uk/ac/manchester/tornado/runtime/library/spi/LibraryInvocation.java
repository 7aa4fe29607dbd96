package uk.ac.manchester.tornado.runtime.library.spi;

/** One call of a library task. Declared for compiling only: the simulator has no device pointers. */
public abstract class LibraryInvocation {
    private LibraryInvocation() {}

    public abstract int getNumArgs();

    public abstract long getDevicePointer(int index);

    public abstract LibraryContext getContext();

    public abstract Object getTuning();
}
