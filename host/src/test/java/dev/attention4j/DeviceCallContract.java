package dev.attention4j;

import static dev.attention4j.internal.check.Trait.BACKWARD;
import static dev.attention4j.internal.check.Trait.CAUSAL;
import static dev.attention4j.internal.check.Trait.KV_LENGTHS;
import static dev.attention4j.internal.check.Trait.PACKED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Outputs;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The part of {@link DeviceContract} about forward, backward and merge. */
abstract class DeviceCallContract extends DeviceMemoryContract {
    @ParameterizedTest
    @EnumSource(names = {"CAUSAL", "BIAS", "SINKS", "ALIBI", "LAMBDA_MASK", "KV_LENGTHS", "PACKED", "PACKED_QUERIES"})
    void aGraphReplaysATrainingStepOnNewValues(Trait trait) {
        Recipe recipe = recipe(20, 30).heads(3, 2, 1).with(BACKWARD, CAUSAL, trait);
        Inputs host = recipe.inputs();
        Inputs inputs = onDevice(host);
        stream.copy(Tensor.allocate(type(), 1), inputs.q());
        Result result = resultFor(inputs);
        Gradients gradients = gradientsFor(inputs);

        try (DeviceGraph graph = stream.capture(() ->
                calls().run(inputs, where(recipe.options()), gradients.present(), Outputs.of(result, gradients)))) {
            graph.replay();
            stream.copy(host.q(), inputs.q());
            graph.replay();

            assertRightOnDevice(host, recipe.options(), result, gradients);
        }
    }

    @Test
    void aGraphHoldsSavedForwardsAndTheirBackwards() {
        List<Inputs> host = List.of(
                recipe(20, 30).with(BACKWARD).inputs(),
                recipe(9, 40).with(BACKWARD).inputs());
        List<Inputs> layers = host.stream().map(this::onDevice).toList();
        List<Gradients> gradients = layers.stream().map(this::gradientsFor).toList();
        List<SavedForward> saved = new ArrayList<>();

        stream.capture(() -> {
                    layers.forEach(layer ->
                            saved.add(new SavedForward(planner(), layer, where(Options.causal()), Optional.empty())));
                    for (int n = 1; n >= 0; n--) {
                        saved.get(n).backward(layers.get(n).dout().orElseThrow(), gradients.get(n));
                    }
                })
                .replay();

        for (int n = 0; n < 2; n++) {
            assertRightOnDevice(host.get(n), Options.causal(), saved.get(n).result(), gradients.get(n));
        }
    }

    @Test
    void aGraphFollowsLengthsAndPagesThatChangeOnTheDevice() {
        Inputs plain = recipe(2, 8).heads(6, 4, 2).inputs();
        Inputs pages = plain.withTensors(plain.q().slice(0, 0, 2), plain.k(), plain.v());
        Inputs inputs =
                onDevice(pages.withKvLengths(Tensor.of(new long[2])).withPageTable(Tensor.of(new int[6], 2, 3)));
        Result result = resultFor(inputs);
        DeviceGraph graph =
                stream.capture(() -> calls().run(inputs, where(Options.causal()), Set.of(), Outputs.of(result)));

        for (Inputs step : List.of(
                pages.withKvLengths(Tensor.of(new long[] {9, 0}))
                        .withPageTable(Tensor.of(new int[] {4, 1, -1, -1, -1, -1}, 2, 3)),
                pages.withKvLengths(Tensor.of(new long[] {1, 24}))
                        .withPageTable(Tensor.of(new int[] {5, -1, -1, 3, 0, 2}, 2, 3)))) {
            stream.copy(step.kvLengths().orElseThrow(), inputs.kvLengths().orElseThrow());
            stream.copy(step.pageTable().orElseThrow(), inputs.pageTable().orElseThrow());
            graph.replay();

            assertRightOnDevice(step, Options.causal(), result, Gradients.none());
        }
    }

    @Test
    void aGraphFollowsOffsetsThatChangeOnTheDevice() {
        Inputs first = recipe(20, 30).heads(3, 2, 1).with(BACKWARD, PACKED).inputs();
        Inputs second = first.withOffsets(Tensor.of(new int[] {0, 1, 8, 11}), Tensor.of(new int[] {0, 5, 5, 17}));
        Inputs inputs = onDevice(first);
        Result result = resultFor(inputs);
        Gradients gradients = gradientsFor(inputs);
        Options promised = where(Options.causal()).withLongestSequence(20, 30);
        DeviceGraph graph =
                stream.capture(() -> calls().run(inputs, promised, gradients.present(), Outputs.of(result, gradients)));

        graph.replay();
        stream.copy(second.qOffsets().orElseThrow(), inputs.qOffsets().orElseThrow());
        stream.copy(second.kvOffsets().orElseThrow(), inputs.kvOffsets().orElseThrow());
        graph.replay();

        assertRightOnDevice(second, Options.causal(), result, gradients);
    }

    @Test
    void newTensorsLieWhereQLiesAndTheOthersMayLieAnywhere() {
        Inputs host =
                recipe(20, 30).heads(2, 2, 1).with(BACKWARD, Trait.KEY_BIAS).inputs();
        Tensor pinned = arena.allocatePinned(type(), host.k().shape());
        pinned.copyFrom(host.k());
        Inputs inputs = host.withTensors(arena.copyOf(host.q()), pinned, host.v());

        Result result = calls().forward(inputs, where(Options.causal()));
        Gradients gradients =
                calls().backward(inputs, where(Options.causal()), Call.allGradients(inputs, Options.causal()));

        assertThat(result.out().device()).isEqualTo(inputs.q().device());
        assertRightOnDevice(host, Options.causal(), result, gradients);
    }

    @Test
    void takesSharedKeysAndAnOutputThatReplacesQ() {
        Inputs all = recipe(20, 30).heads(3, 2, 1).with(BACKWARD).inputs();
        Inputs host = all.withTensors(all.q(), all.k().slice(0, 0, 1), all.v().slice(0, 0, 1));
        Inputs inputs = onDevice(host);
        Gradients gradients = gradientsFor(inputs);
        var result = new Result(inputs.q(), resultFor(inputs).lse());

        calls().run(inputs, where(Options.causal()), gradients.present(), Outputs.of(result, gradients));

        try (var expected = new SavedForward(planner(), host, where(Options.causal()), Optional.empty())) {
            float[] dk =
                    expected.backward(host.dout().orElseThrow()).get(Gradient.K).toFloatArray();
            assertThat(result.out().toFloatArray())
                    .isEqualTo(expected.result().out().toFloatArray());
            assertThat(gradients.get(Gradient.K).toFloatArray()).isEqualTo(dk);
        }
    }

    @Test
    void aGraphMergesPartsIntoOneOfThem() {
        Inputs host = recipe(20, 30).heads(2, 2, 1).inputs();
        Inputs inputs = onDevice(host);
        List<Result> parts = List.of(resultFor(inputs), resultFor(inputs), resultFor(inputs));

        stream.capture(() -> {
                    for (int n = 0; n < parts.size(); n++) {
                        Inputs part = inputs.withTensors(
                                inputs.q(),
                                inputs.k().slice(2, 10L * n, 10L * n + 10),
                                inputs.v().slice(2, 10L * n, 10L * n + 10));
                        calls().run(part, where(Options.defaults()), Set.of(), Outputs.of(parts.get(n)));
                    }
                    calls().merge(parts, parts.get(1), Optional.of(stream.queue));
                })
                .replay();

        assertRightOnDevice(host, Options.defaults(), parts.get(1), Gradients.none());
    }

    /** The keys fill enough megabytes to cross in pieces, and their lengths keep the work small. */
    @Test
    void aLargeCallFromTheHostIsRight() {
        Inputs small = recipe(3, 40).heads(3, 4, 2).with(KV_LENGTHS).inputs();
        Tensor k = arena.allocatePinned(type(), 3, 2, 70_000, HEAD_SIZE);
        Tensor v = Tensor.allocate(type(), k.shape());
        k.slice(2, 0, 40).copyFrom(small.k());
        v.slice(2, 0, 40).copyFrom(small.v());

        Result result = calls().forward(
                        small.withTensors(small.q(), k, v), Options.causal().withDevice(deviceId()));

        assertRight(small, Options.causal(), result, Gradients.none());
    }

    @Test
    void masksMayLieOnTheDevice() {
        Inputs plain = recipe(20, 30).heads(2, 2, 1).with(BACKWARD).inputs();
        Tensor tokens = counting(DataType.INT64, 2, 30);
        Tensor dense = counting(DataType.BOOL, 20, 30);
        Map<Tensor, BiFunction<Inputs, Tensor, Inputs>> ways = Map.of(
                dense,
                Inputs::withMask,
                tokens,
                Inputs::withAttentionMask,
                fetch(dense),
                (inputs, mask) -> inputs.withMask(Mask.of(mask).and(Mask.padding(30, 7))));

        ways.forEach((mask, with) -> {
            Inputs inputs = with.apply(onDevice(plain), arena.copyOf(mask));
            try (var saved = new SavedForward(planner(), inputs, where(Options.causal()), Optional.empty())) {
                Gradients gradients = saved.backward(inputs.dout().orElseThrow());
                assertRightOnDevice(with.apply(plain, mask), Options.causal(), saved.result(), gradients);
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"5, 0", "0, 5"})
    void takesEmptyTensors(int queries, int keys) {
        Inputs host = recipe(queries, keys).with(BACKWARD).inputs();
        Inputs inputs = onDevice(host);

        try (var saved = new SavedForward(planner(), inputs, where(Options.causal()), Optional.empty())) {
            assertRightOnDevice(
                    host,
                    Options.causal(),
                    saved.result(),
                    saved.backward(inputs.dout().orElseThrow()));
        }
    }

    @Test
    void aPreparedCallTakesDeviceTensors() {
        Inputs host = recipe(20, 30).heads(2, 2, 1).with(BACKWARD, KV_LENGTHS).inputs();
        Inputs inputs = onDevice(host);
        Result result = resultFor(inputs);
        Gradients gradients = gradientsFor(inputs);

        try (PreparedAttention call = prepare(inputs, Options.causal(), gradients.present())) {
            call.upload(inputs);
            call.forward();
            call.backward();
            call.download(result);
            call.download(gradients);
        }

        assertRightOnDevice(host, Options.causal(), result, gradients);
    }

    @Test
    void anotherEngineFetchesTheTensors() {
        Inputs host = recipe(20, 30)
                .heads(2, 2, 1)
                .with(BACKWARD, KV_LENGTHS, Trait.BIAS)
                .inputs();
        Inputs inputs = onDevice(host);
        Options options = Options.causal().withEngine(Engine.CPU).withStream(stream);

        try (var saved = new SavedForward(planner(), inputs, options, Optional.empty())) {
            assertRightOnDevice(
                    host,
                    Options.causal(),
                    saved.result(),
                    saved.backward(inputs.dout().orElseThrow()));
        }
    }

    @Test
    void threadsShareAStreamBesideACapture() {
        Inputs host = recipe(9, 20).inputs();
        Inputs inputs = onDevice(host);
        Options options = where(Options.causal());

        List<Result> results = IntStream.range(0, 8)
                .mapToObj(n -> CompletableFuture.supplyAsync(
                        () -> {
                            Result result = resultFor(inputs);
                            Runnable call = () -> calls().run(inputs, options, Set.of(), Outputs.of(result));
                            (n % 2 == 0 ? call : (Runnable) stream.capture(call)::replay).run();
                            return result;
                        },
                        task -> new Thread(task).start()))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();

        results.forEach(result -> assertRightOnDevice(host, Options.causal(), result, Gradients.none()));
    }

    @Test
    void aGraphFollowsTablesThatChangeOnTheDevice() {
        Inputs host = recipe(12, 20).heads(2, 2, 1).with(BACKWARD).inputs();
        Inputs inputs = onDevice(host);
        Tensor rel = counting(DataType.BFLOAT16, 2, 4);
        Tensor gain = Tensor.of(new float[] {0.5f, -1});
        Tensor doc = Tensor.allocate(DataType.INT64, 2, 20);
        List<Tensor> tables = Stream.of(rel, gain, doc).map(arena::copyOf).toList();
        Options options = where(withTables(tables.get(0), tables.get(1), tables.get(2)));
        Result result = resultFor(inputs);
        Gradients gradients = gradientsFor(inputs).with(Gradient.TABLES, arena.allocate(DataType.FLOAT32, 10));
        DeviceGraph graph =
                stream.capture(() -> calls().run(inputs, options, gradients.present(), Outputs.of(result, gradients)));

        graph.replay();
        gain.set(2, 1);
        doc.slice(1, 13, 20).copyFrom(Tensor.of(new long[] {1}));
        stream.copy(gain, tables.get(1));
        stream.copy(doc, tables.get(2));
        graph.replay();

        assertRightOnDevice(host, withTables(rel, gain, doc), result, gradients);
    }

    private static Options withTables(Tensor rel, Tensor gain, Tensor doc) {
        return Options.causal()
                .withScore((s, _, h, p, j) -> s * gain.get(h) + rel.get(h, Math.min(p - j, 3)), List.of(rel, gain))
                .withVisible((b, _, p, j) -> doc.get(b, p) == doc.get(b, j));
    }
}
