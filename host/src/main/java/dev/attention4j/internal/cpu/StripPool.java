package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** One worker's strips, made as they are first needed and used again for every block. */
final class StripPool<S extends Strip> {
    private final Problem problem;
    private final StripStage queries;
    private final Function<Form, S> factory;
    private final Map<Form, List<S>> made = new EnumMap<>(Form.class);

    StripPool(Problem problem, Function<Form, S> factory) {
        this.problem = problem;
        this.factory = factory;
        queries = new StripStage(problem, problem.tensor(Slot.Q));
    }

    /** Returns a block's rows as strips, which last until the next call. */
    List<S> load(Rows block) {
        Form form = Form.of(problem, block.batch());
        List<S> strips = made.computeIfAbsent(form, _ -> new ArrayList<>());
        int count = (int) block.blocks(form.width());
        for (int n = 0; n < count; n++) {
            if (n == strips.size()) {
                strips.add(factory.apply(form));
            }
            strips.get(n).load(block.block(n, form.width()), queries);
        }
        return strips.subList(0, count);
    }
}
