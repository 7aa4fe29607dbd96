package dev.attention4j.internal.cpu;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.HostPasses;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Map;
import java.util.Set;

/** One session's passes. Forward keeps its workers from call to call, so a step of decoding leaves next to no garbage. */
final class CpuPasses implements HostPasses {
    private final Tiling planned;
    private CpuForward forward;

    CpuPasses(Tiling planned) {
        this.planned = planned;
    }

    @Override
    public void forward(Problem problem, Map<Slot, Tensor> results) {
        KernelChoice.warnOnce();
        Promotion.before(problem);
        if (forward == null || !forward.suits(problem, planned)) {
            forward = new CpuForward(problem, planned);
        }
        forward.run(problem, Tilings.refit(planned, problem), results);
    }

    @Override
    public void backward(Problem problem, Set<Gradient> wanted, Map<Slot, Tensor> results) {
        KernelChoice.warnOnce();
        Promotion.before(problem);
        Tiling tiling = problem.settings().backward().orElse(Tilings.refit(planned, problem));
        var job = new CpuCall(problem, tiling);
        job.begin(problem, tiling, results);
        Backward.run(job, wanted);
    }
}
