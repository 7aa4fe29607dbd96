package dev.attention4j.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.ValueLayout;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.common.TornadoFunctions;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Small kernels with planted faults. Each runs as two groups of four threads. */
class SimulatorTest {
    private static final int THREADS = 4;

    private final FloatArray data = new FloatArray(2 * THREADS);

    @Test
    void aBarrierOrdersLocalMemory() {
        run((context, out) -> {
            float[] shared = context.allocateFloatLocalArray(THREADS);
            shared[context.localIdx] = context.globalIdx;
            context.localBarrier();
            out.set(context.globalIdx, shared[THREADS - 1 - context.localIdx]);
        });
        assertThat(values()).containsExactly(3, 2, 1, 0, 7, 6, 5, 4);
    }

    @Test
    void aMissingBarrierIsARace() {
        assertFails("race in task g.t", (context, out) -> {
            float[] shared = context.allocateFloatLocalArray(THREADS);
            shared[context.localIdx] = 1;
            out.set(context.globalIdx, shared[0]);
        });
    }

    @Test
    void twoGroupsThatWriteOneElementAreARace() {
        assertFails("race in task g.t", (context, out) -> out.set(context.localIdx, context.groupIdx));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void aBarrierThatOneThreadSkipsIsDivergent(int skipper) {
        assertFails("divergent barrier", (context, _) -> {
            if (context.localIdx != skipper) {
                context.localBarrier();
            }
        });
    }

    @Test
    void anIndexOutsideAnArrayFails() {
        assertFails("IndexOutOfBounds", (context, out) -> out.set(context.globalIdx + 1, 0));
        assertFails("IndexOutOfBounds", (context, _) -> context.allocateFloatLocalArray(3)[context.localIdx] = 0);
    }

    @Test
    void unwrittenMemoryIsPoisonedWhateverTheHostHolds() {
        run((context, out) -> out.set(context.localIdx, context.allocateFloatLocalArray(1)[0]));
        assertThat(values()).containsOnly(Float.NaN);
    }

    @Test
    void aGraphCannotConsumeWhatTheLastDidNotKeep() {
        var plan = new TornadoExecutionPlan(
                new TaskGraph("g").consumeFromDevice(data).snapshot());
        assertThatThrownBy(plan::execute).hasMessageContaining("which the last graph did not keep");
    }

    @Test
    void listsNoDevice() {
        assertThat(TornadoRuntimeProvider.getTornadoRuntime().getNumBackends()).isZero();
    }

    private void assertFails(String message, TornadoFunctions.Task2<KernelContext, FloatArray> kernel) {
        assertThatThrownBy(() -> run(kernel))
                .isInstanceOf(SimulationError.class)
                .hasMessageContaining(message);
    }

    private void run(TornadoFunctions.Task2<KernelContext, FloatArray> kernel) {
        WorkerGrid grid = new WorkerGrid1D(data.getSize());
        grid.setLocalWork(THREADS, 1, 1);
        GridScheduler scheduler = new GridScheduler();
        scheduler.addWorkerGrid("g.t", grid);
        TaskGraph graph = new TaskGraph("g")
                .task("t", kernel, new KernelContext(), data)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, data);
        new TornadoExecutionPlan(graph.snapshot()).withGridScheduler(scheduler).execute();
    }

    private float[] values() {
        return data.getSegment().toArray(ValueLayout.JAVA_FLOAT);
    }
}
