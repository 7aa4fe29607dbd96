package dev.attention4j.examples;

import dev.attention4j.Engine;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.tornado.AttentionTask;
import dev.attention4j.tornado.GraphTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.ImmutableTaskGraph;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * {@link Story}'s decoder wholly on a TornadoVM device. Each layer is a task graph, and all share their buffers: one array
 * for q, k and v, one for all layers' keys and one for their values. A token and its position go in, and logits come out.
 */
public final class GraphStory implements Decoder, AutoCloseable {
    private final LlamaModel.Sizes sizes;
    private final IntArray token = new IntArray(1);
    private final IntArray position = new IntArray(1);
    private final FloatArray x;
    private final FloatArray qkv;
    private final FloatArray keys;
    private final FloatArray values;
    private final FloatArray attended;
    private final FloatArray gated;
    private final FloatArray hidden;
    private final FloatArray turns;
    private final FloatArray logits;
    private final GridScheduler grids = new GridScheduler();
    private final List<TaskGraph> graphs = new ArrayList<>();
    private final List<AttentionTask> attentions = new ArrayList<>();
    private final TornadoExecutionPlan plan;

    GraphStory(LlamaModel model, Engine engine, boolean asCudaGraphs) {
        AttentionTask.configureTornadoVm();
        sizes = model.sizes();
        x = new FloatArray(sizes.width());
        qkv = new FloatArray(sizes.width() + 2 * sizes.keyWidth());
        keys = new FloatArray(sizes.layers() * sizes.context() * sizes.keyWidth());
        values = new FloatArray(keys.getSize());
        attended = new FloatArray(sizes.width());
        gated = new FloatArray(2 * sizes.hidden());
        hidden = new FloatArray(sizes.hidden());
        turns = turns();
        logits = new FloatArray(sizes.vocabulary());
        Object[] shared = {position, x, qkv, keys, values, attended, gated, hidden, turns};

        TaskGraph first = new TaskGraph("layer0")
                .transferToDevice(DataTransferMode.EVERY_EXECUTION, token, position)
                .transferToDevice(
                        DataTransferMode.FIRST_EXECUTION, x, qkv, keys, values, attended, gated, hidden, turns);
        first.task("embed", LlamaKernels::embed, token, weights(first, model.embedding()), x);
        for (int n = 0; n < sizes.layers(); n++) {
            TaskGraph graph = n == 0 ? first : following("layer" + n, shared);
            addLayer(graph, n, model.layers().get(n), engine);
            graphs.add(graph.persistOnDevice(shared));
        }
        TaskGraph last = following("classifier", x);
        last.task(
                "classify",
                LlamaKernels::project,
                x,
                weights(last, model.finalNorm()),
                weights(last, model.classifier()),
                logits);
        graphs.add(last.transferToHost(DataTransferMode.EVERY_EXECUTION, logits));

        plan = new TornadoExecutionPlan(graphs.stream().map(TaskGraph::snapshot).toArray(ImmutableTaskGraph[]::new));
        plan.withGridScheduler(grids);
        if (asCudaGraphs) {
            plan.withCUDAGraph();
        }
    }

    /** Takes the arguments of {@link Story}, and then perhaps {@code --cuda-graph}. */
    public static void main(String[] args) throws TornadoExecutionPlanException {
        List<String> words = new ArrayList<>(List.of(args));
        boolean asCudaGraphs = words.remove("--cuda-graph");
        try {
            if (words.size() < 2 || words.size() > 3) {
                throw new IllegalArgumentException("usage: GraphStory MODEL TOKENIZER [ENGINE] [--cuda-graph]");
            }
            LlamaModel model = LlamaModel.load(Path.of(words.get(0)));
            Vocabulary vocabulary =
                    Vocabulary.load(Path.of(words.get(1)), model.sizes().vocabulary());
            Engine engine = Engines.named(words.stream().skip(2).toArray(String[]::new));
            try (var story = new GraphStory(model, engine, asCudaGraphs)) {
                System.out.println(vocabulary.text(story.tell(STORY_TOKENS)));
            }
        } catch (IllegalArgumentException | IOException e) {
            System.err.println(e instanceof IOException ? "cannot read a file: " + e : e.getMessage());
            System.exit(2);
        }
    }

    @Override
    public int context() {
        return sizes.context();
    }

    @Override
    public float[] next(int newToken) {
        token.set(0, newToken);
        for (int n = 0; n < graphs.size(); n++) {
            plan.withGraph(n).execute();
        }
        attentions.forEach(AttentionTask::requireRan);
        position.set(0, position.get(0) + 1);
        return GraphTensor.of(logits, logits.getSize()).onHost().toFloatArray();
    }

    @Override
    public void close() throws TornadoExecutionPlanException {
        plan.close();
    }

    private void addLayer(TaskGraph graph, int n, LlamaModel.Layer layer, Engine engine) {
        FloatArray projections = weights(graph, layer.query(), layer.key(), layer.value());
        int pairs = (sizes.width() + sizes.keyWidth()) / 2;
        graph.task("qkv", LlamaKernels::project, x, weights(graph, layer.attentionNorm()), projections, qkv)
                .task("turn", LlamaKernels::turn, position, turns, qkv, pairs, sizes.headSize())
                .task(
                        "remember",
                        LlamaKernels::remember,
                        position,
                        qkv,
                        keys,
                        values,
                        n * sizes.context(),
                        sizes.keyWidth());

        GraphTensor q = GraphTensor.of(qkv, 1, 1, sizes.heads() + 2L * sizes.keyHeads(), sizes.headSize())
                .view(all -> all.slice(2, 0, sizes.heads()));
        GraphTensor out = GraphTensor.of(attended, 1, 1, sizes.heads(), sizes.headSize());
        attentions.add(AttentionTask.of(q, layerOf(keys, n), layerOf(values, n), out)
                .options(Options.causal().withLayout(Layout.BSHD).withEngine(engine))
                .positions(position)
                .addTo(graph, grids, "attention"));

        FloatArray widening = weights(graph, layer.gate(), layer.up());
        graph.task("output", LlamaKernels::addProduct, weights(graph, layer.output()), attended, x)
                .task("up", LlamaKernels::project, x, weights(graph, layer.feedForwardNorm()), widening, gated)
                .task("gate", LlamaKernels::gate, gated, hidden)
                .task("down", LlamaKernels::addProduct, weights(graph, layer.down()), hidden, x);
    }

    private GraphTensor layerOf(FloatArray cache, int layer) {
        return GraphTensor.of(cache, sizes.layers(), sizes.context(), sizes.keyHeads(), sizes.headSize())
                .view(all -> all.slice(0, layer, layer + 1L));
    }

    private TaskGraph following(String name, Object... shared) {
        return new TaskGraph(name).consumeFromDevice(graphs.getLast().getTaskGraphName(), shared);
    }

    /** Returns, for each position, the cosine and the sine of each pair of a head. */
    private FloatArray turns() {
        int size = sizes.headSize();
        FloatArray table = new FloatArray(sizes.context() * size);
        for (int n = 0; n < table.getSize(); n += 2) {
            int place = n / size;
            double angle = place / Math.pow(Story.ROTARY_BASE, (double) (n % size) / size);
            table.set(n, (float) Math.cos(angle));
            table.set(n + 1, (float) Math.sin(angle));
        }
        return table;
    }

    /** Puts matrices one below the other, and has a graph send them once. */
    private static FloatArray weights(TaskGraph graph, float[]... matrices) {
        FloatArray array = new FloatArray(
                Stream.of(matrices).mapToInt(matrix -> matrix.length).sum());
        int at = 0;
        for (float[] matrix : matrices) {
            for (float weight : matrix) {
                array.set(at++, weight);
            }
        }
        graph.transferToDevice(DataTransferMode.FIRST_EXECUTION, array);
        return array;
    }
}
