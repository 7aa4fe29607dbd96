package uk.ac.manchester.tornado.api;

/** The threads of a launch, and those of each work group. */
public interface WorkerGrid {
    long[] getGlobalWork();

    long[] getLocalWork();

    void setGlobalWork(long x, long y, long z);

    void setLocalWork(long x, long y, long z);
}
