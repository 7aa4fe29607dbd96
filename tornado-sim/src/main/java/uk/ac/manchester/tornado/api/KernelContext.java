package uk.ac.manchester.tornado.api;

import dev.attention4j.sim.WorkGroup;
import java.util.Arrays;
import java.util.stream.IntStream;

/** What a thread knows of its work group. A task graph is given a blank one, and each thread gets its own. */
public class KernelContext {
    public final Integer globalIdx;
    public final Integer groupIdx;
    public final Integer localIdx;
    private final WorkGroup.Member member;

    public KernelContext() {
        member = null;
        globalIdx = 0;
        groupIdx = 0;
        localIdx = 0;
    }

    /** Only the simulator has this constructor. */
    public KernelContext(WorkGroup.Member member) {
        this.member = member;
        globalIdx = member.globalThread();
        groupIdx = member.group();
        localIdx = member.thread();
    }

    public void localBarrier() {
        member.barrier();
    }

    public void globalBarrier() {
        member.barrier();
    }

    public float[] allocateFloatLocalArray(int size) {
        return member.local(float[].class, size, () -> {
            float[] poisoned = new float[size];
            Arrays.fill(poisoned, Float.NaN);
            return poisoned;
        });
    }

    public int[] allocateIntLocalArray(int size) {
        return member.local(
                int[].class,
                size,
                () -> IntStream.generate(() -> Integer.MIN_VALUE).limit(size).toArray());
    }
}
