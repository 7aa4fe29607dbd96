package dev.attention4j.internal.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.check.Verdict;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.tensorcore.TensorCoreBackend;
import dev.attention4j.internal.tornado.ArrayTensor;
import dev.attention4j.internal.tornado.GraphSite;
import dev.attention4j.internal.tornado.HostArrays;
import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Plays TornadoVM's part in a library task, on a simulated card. */
class LibraryCallTest {
    private static final int QUERIES = 5;
    private static final int KEYS = 40;

    private final SimulatedCuda cuda = new SimulatedCuda(Cards.A100);
    private final Planner planner = new Planner(List.of(new TensorCoreBackend(() -> cuda)));
    private final IdentityHashMap<TornadoNativeArray, Allocation> onCard = new IdentityHashMap<>();

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "FLOAT32"})
    void aCaptureNeedsNothingButWhatWasPreparedAndItsReplaysFollowTheLengths(DataType type) {
        Recipe recipe = Recipe.of(type, QUERIES, KEYS, 16).heads(1, 2, 1).with(Trait.CAUSAL, Trait.BACKWARD);
        Inputs inputs = recipe.inputs();
        Inputs onDevice = inputs.withKvLengths(Tensor.onDevice(DataType.INT32, 256, 1));
        Problem problem =
                Call.of(onDevice, recipe.options(), Call.allGradients(inputs)).problem();
        HostArrays arrays = HostArrays.collected();
        Map<Slot, ArrayTensor> given = new EnumMap<>(Slot.class);
        Stream.of(Slot.Q, Slot.K, Slot.V, Slot.DOUT, Slot.OUT, Slot.LSE, Slot.DQ, Slot.DK, Slot.DV)
                .forEach(slot -> {
                    given.put(slot, ArrayTensor.like(problem.like(slot), arrays));
                    if (problem.has(slot)) {
                        given.get(slot).view().copyFrom(problem.tensor(slot));
                    }
                });
        given.put(Slot.KV_LENGTHS, new ArrayTensor(arrays.ints(1), problem.like(Slot.KV_LENGTHS)));
        var site = new GraphSite(new TaskGraph("unused"), new GridScheduler(), "attention", true, true);
        var call = new GraphLibraryCall(planner, problem, recipe.options(), given, site);
        List<GraphLibraryCall.Task> tasks = Stream.of(Pass.FORWARD, Pass.BACKWARD)
                .map(pass -> new GraphLibraryCall.Task(call, pass))
                .toList();
        tasks.getLast().arrays().forEach(this::upload);
        IntArray lengths = (IntArray) onCard.keySet().stream()
                .filter(IntArray.class::isInstance)
                .findFirst()
                .orElseThrow();
        long stream = cuda.createStream();

        try (GraphLibraryCall.Loaded loaded = call.new Loaded()) {
            loaded.prepare();
            List<Long> prepared = List.of(cuda.usedBytes(), cuda.loads());
            long graph = cuda.capture(
                    stream,
                    () -> tasks.forEach(task -> {
                        loaded.prepare();
                        loaded.enqueue(
                                task,
                                task.arrays().stream()
                                        .mapToLong(array -> onCard.get(array).address())
                                        .toArray(),
                                stream);
                    }));
            assertThat(List.of(cuda.usedBytes(), cuda.loads())).isEqualTo(prepared);

            for (int length : new int[] {KEYS, 9}) {
                lengths.set(0, length);
                upload(lengths);
                cuda.launchGraph(graph, stream);
                cuda.synchronize(stream);
                call.requireRan();
                Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
                problem.outputs().forEach(slot -> outputs.put(slot, download(given.get(slot))));
                Inputs shorter = inputs.withKvLengths(Tensor.of(new int[] {length}));
                Problem expected =
                        Call.of(shorter, recipe.options(), problem.gradients()).problem();
                Verdict verdict = Verdict.of(Engine.TENSOR_CORE, new Judge(expected).judge(outputs));
                assertThat(verdict.status()).as(verdict.message()).isEqualTo(Verdict.Status.PASSED);
            }
            assertThatThrownBy(() -> call.update(problem)).hasMessageContaining("has captured the task");
        }
    }

    private void upload(TornadoNativeArray array) {
        long bytes = array.getSegment().byteSize();
        onCard.computeIfAbsent(array, _ -> planner.place(Optional.empty()).allocate(bytes))
                .tensor(DataType.INT32, bytes / Integer.BYTES)
                .copyFrom(Tensor.wrap(DataType.INT32, array.getSegment(), bytes / Integer.BYTES));
    }

    private Tensor download(ArrayTensor tensor) {
        tensor.view()
                .copyFrom(onCard.get(tensor.array())
                        .tensor(tensor.view().type(), tensor.view().shape()));
        return tensor.view();
    }
}
