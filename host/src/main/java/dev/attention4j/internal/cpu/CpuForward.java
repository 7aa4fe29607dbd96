package dev.attention4j.internal.cpu;

import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The workers of forward, and what they share, for one call after another. */
final class CpuForward {
    private final CpuCall job;
    private final Blocks blocks = new Blocks();
    private final Splits splits;
    private final AtomicInteger hired = new AtomicInteger();
    private final Supplier<ForwardWorker> nextWorker;

    /** Makes a worker for each planned thread at once, since a sequence that grows would ask for them one by one. */
    CpuForward(Problem first, Tiling planned) {
        job = new CpuCall(first, planned);
        splits = new Splits(job);
        List<ForwardWorker> workers = Stream.generate(() -> new ForwardWorker(job, first, blocks, splits))
                .limit(planned.threads())
                .toList();
        nextWorker = () -> workers.get(hired.getAndIncrement());
    }

    boolean suits(Problem problem, Tiling planned) {
        return job.suits(problem, planned);
    }

    /** Runs a problem that it {@link #suits}, on no more threads than were planned. */
    void run(Problem problem, Tiling tiling, Map<Slot, Tensor> results) {
        job.begin(problem, tiling, results);
        try {
            blocks.number(problem, tiling.blockM());
            splits.reset();
            hired.set(0);
            job.run(blocks.count() * splits.most(), nextWorker);
        } finally {
            job.end();
        }
    }
}
