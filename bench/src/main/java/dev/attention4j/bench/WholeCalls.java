package dev.attention4j.bench;

import static dev.attention4j.DataType.BFLOAT16;

import dev.attention4j.Attention;
import dev.attention4j.DeviceArena;
import dev.attention4j.DeviceStream;
import dev.attention4j.Inputs;
import dev.attention4j.KvCache;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.check.Judge;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Times what a Java program waits for, copies and all, on the device that {@link DeviceArena#open} takes. Each row is the
 * work and its median in microseconds. {@code time_whole_calls.py} prints the same rows for PyTorch.
 */
public final class WholeCalls {
    private static final int LAYERS = 32;
    private static final int KEYS = 4096;
    private static final int STEPS = 400;
    private static final long SAMPLE_NANOS = 700_000_000;

    private final DeviceArena arena;

    private WholeCalls(DeviceArena arena) {
        this.arena = arena;
    }

    public static void main(String[] args) {
        try (DeviceArena arena = DeviceArena.open()) {
            System.out.println("attention4j on " + arena.device().name());
            var calls = new WholeCalls(arena);
            for (int length : List.of(128, 4096)) {
                calls.forward(length, "ordinary", UnaryOperator.identity());
                calls.forward(length, "pinned", calls::pinned);
                calls.forward(length, "device", arena::copyOf);
            }
            calls.decode("ordinary", UnaryOperator.identity(), false);
            calls.decode("device", arena::copyOf, false);
            calls.decode("device, in a graph", arena::copyOf, true);
        }
    }

    private void forward(int length, String memory, UnaryOperator<Tensor> place) {
        long[] shape = {4, 16, length, 128};
        Tensor q = Fixtures.random(1, BFLOAT16, shape);
        Inputs given = Inputs.of(q, Fixtures.random(3, BFLOAT16, shape), Fixtures.random(2, BFLOAT16, shape));
        Inputs inputs = Inputs.of(place.apply(given.q()), place.apply(given.k()), place.apply(given.v()));
        Tensor out = place.apply(Tensor.allocate(BFLOAT16, shape));
        DeviceStream stream = arena.newStream();
        Options options = out.device().isPresent() ? Options.causal().withStream(stream) : Options.causal();
        Runnable call = () -> {
            Attention.forward(inputs, options, out);
            if (options.stream().isPresent()) {
                stream.synchronize();
            }
        };

        median(call, Integer.MAX_VALUE);
        double micros = median(call, Integer.MAX_VALUE);
        requireLastQuery(given, out);
        System.out.printf("forward 4x16x%dx128, %s\t%.1f%n", length, memory, micros);
    }

    /** Times a token through all layers, and gives the share of one. The context has {@link #KEYS} halfway through. */
    private void decode(String memory, UnaryOperator<Tensor> place, boolean inGraph) {
        int prompt = KEYS - STEPS - STEPS / 2;
        Tensor keys = Fixtures.random(1, BFLOAT16, prompt + 2L * STEPS, 8, 128);
        Tensor query = Fixtures.random(2, BFLOAT16, 1, 32, 128);
        keys.slice(0, prompt, keys.size(0)).copyFrom(keys.slice(0, 0, 1));
        Tensor q = place.apply(query);
        Tensor k = place.apply(keys.slice(0, 0, 1));
        Tensor out = place.apply(query.copyAs(BFLOAT16));
        DeviceStream stream = arena.newStream();
        try (KvCache cache = KvCache.builder(BFLOAT16, 32, 8, 128)
                .layers(LAYERS)
                .paged(512, 16, 2L * KEYS)
                .options(Options.causal().withStream(stream))
                .build()) {
            KvCache.Sequence text = cache.newSequence();
            Tensor first = keys.slice(0, 0, prompt);
            for (int layer = 0; layer < LAYERS; layer++) {
                cache.layer(layer).append(List.of(text.span(prompt)), first, first);
            }
            List<KvCache.Span> step = List.of(text.span(1));
            Runnable layers = () -> {
                for (int layer = 0; layer < LAYERS; layer++) {
                    cache.layer(layer).append(step, k, k);
                    cache.layer(layer).attend(step, q, out);
                }
            };
            Optional<KvCache.Reservation> reservation =
                    inGraph ? Optional.of(cache.reserve(step, 2 * STEPS)) : Optional.empty();
            Runnable enqueue = inGraph ? stream.capture(layers)::replay : layers;
            Runnable token = () -> {
                enqueue.run();
                stream.synchronize();
            };

            median(token, STEPS);
            double micros = median(token, STEPS);
            reservation.ifPresent(KvCache.Reservation::close);
            Tensor seen = asOneBatch(keys.slice(0, 0, text.length()));
            requireLastQuery(Inputs.of(asOneBatch(query), seen, seen), asOneBatch(out));
            System.out.printf("decoding layer, %d keys, %s\t%.1f%n", KEYS, memory, micros / LAYERS);
        }
    }

    private Tensor pinned(Tensor values) {
        Tensor copy = arena.allocatePinned(values.type(), values.shape());
        copy.copyFrom(values);
        return copy;
    }

    private static Tensor asOneBatch(Tensor tokens) {
        return tokens.transpose(0, 1).insertAxis(0);
    }

    /** Judges the last query of each head, which sees every key. */
    private static void requireLastQuery(Inputs inputs, Tensor out) {
        UnaryOperator<Tensor> last = rows -> rows.slice(2, rows.size(2) - 1, rows.size(2));
        Call call = Call.of(
                inputs.withTensors(last.apply(inputs.q()), inputs.k(), inputs.v()), Options.defaults(), Set.of());
        Fixtures.requireRight(
                new Judge(call.problem()).judge(Map.of(Slot.OUT, last.apply(out).copyAs(BFLOAT16))));
    }

    /** Returns the median microseconds of as many calls as fit a sample's time. */
    private static double median(Runnable call, int mostCalls) {
        List<Long> nanos = new ArrayList<>();
        for (long end = System.nanoTime() + SAMPLE_NANOS; nanos.size() < mostCalls && System.nanoTime() < end; ) {
            long start = System.nanoTime();
            call.run();
            nanos.add(System.nanoTime() - start);
        }
        Collections.sort(nanos);
        return nanos.get(nanos.size() / 2) / 1e3;
    }
}
