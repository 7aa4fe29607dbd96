package uk.ac.manchester.tornado.api.common;

/** A call of a library, in place of a kernel. The simulator runs none, and so keeps only its tuning. */
public class LibraryTaskDescriptor {
    private Object tuning;

    public Object getTuning() {
        return tuning;
    }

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
        this.tuning = tuning;
        return this;
    }
}
