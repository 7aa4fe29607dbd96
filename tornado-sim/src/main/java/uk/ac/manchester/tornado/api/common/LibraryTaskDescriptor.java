package uk.ac.manchester.tornado.api.common;

/** A call of a library, in place of a kernel. The simulator runs none, and so keeps nothing of it. */
public class LibraryTaskDescriptor {
    public LibraryTaskDescriptor withLibrary(String library) {
        return this;
    }

    public LibraryTaskDescriptor withFunction(String function) {
        return this;
    }

    public LibraryTaskDescriptor withParameters(Object[] parameters) {
        return this;
    }

    public LibraryTaskDescriptor withAccess(Access[] access) {
        return this;
    }

    public LibraryTaskDescriptor withTuning(Object tuning) {
        return this;
    }
}
