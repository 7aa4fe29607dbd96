package dev.attention4j.internal.cpu;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** One worker's strips, made as they are first needed and used again for every block. */
final class StripPool<S extends Strip> {
    private final CpuCall job;
    private final StripStage queries;
    private final Function<Form, S> factory;
    private final Map<Form, List<S>> made = Map.of(Form.WIDE, new ArrayList<>(), Form.NARROW, new ArrayList<>());
    private final List<S> loaded = new ArrayList<>();

    StripPool(CpuCall job, Function<Form, S> factory) {
        this.job = job;
        this.factory = factory;
        queries = new StripStage(job.headSize);
    }

    /** Returns a block's rows as strips, which last until the next call. */
    List<S> load(Rows block) {
        Form form = Form.of(job.problem(), block.batch());
        List<S> strips = made.get(form);
        loaded.clear();
        for (int n = 0; n < block.blocks(form.width()); n++) {
            if (n == strips.size()) {
                strips.add(factory.apply(form));
            }
            S strip = strips.get(n);
            strip.rows.selectBlock(block, n, form.width());
            strip.load(queries);
            loaded.add(strip);
        }
        return loaded;
    }
}
