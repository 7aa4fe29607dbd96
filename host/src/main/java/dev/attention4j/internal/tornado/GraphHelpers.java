package dev.attention4j.internal.tornado;

import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.Elementwise;
import dev.attention4j.kernels.tornado.LaunchBlock;
import dev.attention4j.kernels.tornado.Numbers;
import dev.attention4j.kernels.tornado.Spec;
import java.util.Set;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.common.TornadoFunctions;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Adds the small kernels that stand between a caller's arrays and either engine. */
public final class GraphHelpers {
    private interface Conversion<S>
            extends TornadoFunctions.Task6<KernelContext, Spec, IntArray, FloatArray, S, FloatArray> {}

    private final KernelContext context = new KernelContext();
    private final HostArrays own = HostArrays.collected();
    private final GraphSite site;

    public GraphHelpers(GraphSite site) {
        this.site = site;
    }

    /** Converts a 16-bit tensor to row-major floats. */
    public void widen(Slot slot, ArrayTensor narrow, ArrayTensor floats) {
        convert("widen_" + slot, Elementwise::widen, narrow, floats);
    }

    /** Rounds row-major floats into a 16-bit tensor. */
    public void narrow(Slot slot, ArrayTensor narrow, ArrayTensor floats) {
        convert("narrow_" + slot, Elementwise::narrow, narrow, floats);
    }

    /** Writes the numbers of keys, given the positions of the first of so many queries. */
    public void addQueries(ArrayTensor positions, long queries, IntArray lengths) {
        IntArray launch = describe(positions);
        launch.set(Elementwise.ADDEND, (int) queries);
        IntArray from = (IntArray) positions.array();
        add(
                new Step("lengths", launch, context),
                (graph, id) -> graph.task(id, Elementwise::addQueries, context, launch, from, lengths));
    }

    void clear(Slot slot, ArrayTensor tensor) {
        IntArray launch = describe(tensor);
        FloatArray floats = (FloatArray) tensor.array();
        add(
                new Step("clear_" + slot, launch, context),
                (graph, id) -> graph.task(id, Elementwise::setToZero, context, launch, floats));
    }

    private <S> void convert(String name, Conversion<S> kernel, ArrayTensor narrow, ArrayTensor wide) {
        int type = KernelVariant.typeCode(narrow.view().type());
        Spec spec = new Spec(0, 0, type, 0, Set.of());
        FloatArray numbers = own.floats(Numbers.SCALE);
        Numbers.writePowers(numbers, type);
        site.keep(numbers);
        IntArray launch = describe(narrow);
        FloatArray floats = (FloatArray) wide.array();
        add(
                new Step(name, launch, context, spec),
                (graph, id) -> graph.task(
                        id, kernel, context, spec, launch, numbers, KeyArrays.<S>asShorts(narrow.array()), floats));
    }

    private void add(Step step, Step.Wiring wiring) {
        step.task(Elementwise.THREADS, 1, wiring)
                .resize(Math.ceilDiv(step.launch().get(LaunchBlock.ITEMS), Elementwise.THREADS));
        site.add(step);
    }

    private IntArray describe(ArrayTensor tensor) {
        var writer = new LaunchWriter(own.ints(Elementwise.PARAMETERS));
        writer.put(LaunchBlock.ITEMS, tensor.view().elements());
        writer.put(Elementwise.ORIGIN, tensor.start());
        for (int axis = 0; axis < 4; axis++) {
            writer.put(Elementwise.SIZES + axis, tensor.view().size(axis));
            writer.put(Elementwise.STRIDES + axis, tensor.view().stride(axis));
        }
        return writer.launch();
    }
}
