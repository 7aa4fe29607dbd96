package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.Set;
import java.util.function.UnaryOperator;

/** A problem and the pass to time. */
public sealed interface Workload permits MadeUpWorkload, FileWorkload {
    /** Makes those of q, k, v and dout that a workload does not bring. */
    interface Source {
        Source PLACEHOLDERS = (_, type, shape) -> Tensor.placeholder(type, shape);

        Tensor make(Slot slot, DataType type, long... shape);
    }

    Options options();

    TimedPass pass();

    /** Returns every gradient that its inputs have, unless only forward is timed. */
    default Set<Gradient> gradients() {
        return pass() == TimedPass.FORWARD ? Set.of() : Call.allGradients(outline(), options());
    }

    /** Changes where and how it runs. */
    Workload withOptions(UnaryOperator<Options> change);

    /** Returns inputs that are enough to validate and to plan, and need have no elements behind them. */
    Inputs outline();

    Inputs inputs(Source source, MadeUpData data);

    /** Returns the operations on the scores that are visible. */
    double flops();

    /** Returns the bytes that must cross between memory and processor: each input and each output, once. */
    double bytes();

    /** Returns a name that tells it from every other problem, such as {@code bf16 4x32x4096x64 causal}. */
    String label();

    Row row();
}
