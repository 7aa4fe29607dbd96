package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.attention4j.internal.check.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** What users may expect of device tensors, streams and graphs, whichever the device. This part is about caches. */
abstract class DeviceContract extends DeviceCallContract {
    private static final int LAYERS = 2;
    private static final int PROMPT = 6;
    private static final int STEPS = 4;

    /** For each layer a batch of two texts, as {@code [2, tokens, heads, size]}. */
    private List<Inputs> texts() {
        return IntStream.range(0, LAYERS)
                .mapToObj(layer -> recipe(12 + layer, 12 + layer)
                        .heads(2, 4, 2)
                        .with(Trait.BSHD)
                        .inputs())
                .toList();
    }

    @Test
    void oneGraphDecodesTokenAfterTokenAndStopsAtItsReservation() {
        List<Inputs> texts = texts();
        List<Inputs> tokens =
                texts.stream().map(text -> onDevice(token(text, 0))).toList();
        List<Result> results = tokens.stream().map(this::resultFor).toList();
        try (KvCache cache = cache()) {
            List<KvCache.Span> step = prefill(cache, texts);
            try (KvCache.Reservation reservation = cache.reserve(step, STEPS);
                    DeviceGraph graph = stream.capture(() -> decode(cache, step, tokens, results))) {
                for (int at = PROMPT; at < PROMPT + STEPS; at++) {
                    send(texts, at, tokens);
                    graph.replay();
                    assertStep(texts, at, results);
                }
                reservation.synchronize();
                assertThat(step.getLast().sequence().length()).isEqualTo(PROMPT + STEPS);

                graph.replay();
                assertThatExceptionOfType(CacheFullException.class)
                        .isThrownBy(reservation::synchronize)
                        .withMessageContaining("1 steps ran past the reservation");
            }

            send(texts, PROMPT + STEPS, tokens);
            decode(cache, step, tokens, results);
            assertStep(texts, PROMPT + STEPS, results);
        }
    }

    @Test
    void closingAReservationFreesWhatNoStepReachedAndEndsItsGraphs() {
        List<Inputs> texts = texts();
        List<Inputs> tokens =
                texts.stream().map(text -> onDevice(token(text, PROMPT))).toList();
        List<Result> results = tokens.stream().map(this::resultFor).toList();
        try (KvCache cache = cache()) {
            List<KvCache.Span> step = prefill(cache, texts);
            int free = cache.freePages();
            assertThatExceptionOfType(CacheFullException.class).isThrownBy(() -> cache.reserve(step, 99));
            assertThatIllegalStateException()
                    .isThrownBy(() -> stream.capture(() -> decode(cache, step, tokens, results)))
                    .withMessageContaining("call reserve");
            KvCache.Reservation reservation = cache.reserve(step, 10);
            DeviceGraph graph = stream.capture(() -> decode(cache, step, tokens, results));
            assertThatIllegalStateException()
                    .isThrownBy(step.getFirst().sequence()::fork)
                    .withMessageContaining("reservation");

            graph.replay();
            reservation.close();

            assertThat(step.getFirst().sequence().length()).isEqualTo(PROMPT + 1);
            assertThat(cache.freePages()).isEqualTo(free);
            assertThatIllegalStateException().isThrownBy(graph::replay).withMessageContaining("closed");
            assertStep(texts, PROMPT, results);
        }
    }

    @Test
    void aForkCopiesItsSharedPageInEveryLayer() {
        List<Inputs> texts = texts();
        List<Inputs> tokens = texts.stream().map(text -> token(text, PROMPT)).toList();
        List<Result> results = tokens.stream().map(this::resultFor).toList();
        try (KvCache cache = cache()) {
            List<KvCache.Span> forks = prefill(cache, texts).stream()
                    .map(span -> span.sequence().fork().span(1))
                    .toList();

            decode(cache, forks, tokens, results);

            assertStep(texts, PROMPT, results);
        }
    }

    /** Long runs of like steps take a quicker way, which a step of another kind and longer keys must interrupt. */
    @Test
    void stepsFromTheHostStayRightAsTheyRepeatAndChange() {
        Inputs text = recipe(140, 140).heads(1, 4, 2).with(Trait.BSHD).inputs();
        Tensor k = text.k().select(0, 0);
        Tensor v = text.v().select(0, 0);
        Options options = Options.causal().withWindow(20, 0);
        try (KvCache cache = KvCache.builder(type(), 4, 2, HEAD_SIZE)
                .paged(35, 4, 140)
                .options(where(options))
                .build(planner())) {
            KvCache.Sequence sequence = cache.newSequence();
            cache.append(sequence, k.slice(0, 0, 102), v.slice(0, 0, 102));
            for (int at = 102; at < 140; at++) {
                Tensor q = text.q().select(0, 0).slice(0, at, at + 1);
                cache.append(sequence, k.slice(0, at, at + 1), v.slice(0, at, at + 1));
                Result step = cache.attend(sequence, at == 114 ? arena.copyOf(q) : q);

                assertToken(text, at, options, step);
            }
        }
    }

    @Test
    void reservationsRunOnUnderAWindow() {
        Inputs text = recipe(24, 24).heads(1, 4, 2).with(Trait.BSHD).inputs();
        Inputs token = onDevice(token(text, 0));
        Result result = resultFor(token);
        Options options = Options.causal().withWindow(3, 0).withScore((s, _, _, p, j) -> s + 0.3f * ((p + 2 * j) % 7));
        KvCacheBuilder builder =
                KvCache.builder(type(), 4, 2, HEAD_SIZE).paged(6, 2, 12).freeBehindWindow(0);
        try (KvCache cache = builder.options(where(options)).build(planner())) {
            List<KvCache.Span> step = List.of(cache.newSequence().span(1));
            for (int first = 0; first < 24; first += 6) {
                try (KvCache.Reservation _ = cache.reserve(step, 6)) {
                    DeviceGraph graph = stream.capture(() -> decode(cache, step, List.of(token), List.of(result)));
                    for (int at = first; at < first + 6; at++) {
                        send(List.of(text), at, List.of(token));
                        graph.replay();
                        assertToken(text, at, options, result);
                    }
                }
            }
        }
    }

    @TestFactory
    Stream<DynamicTest> aCacheTakesTokensOfEveryKindFromTheDevice() {
        return DynamicTest.stream(CacheModel.kinds(type()), kind -> new CacheModel(this, kind, arena::copyOf).run(4));
    }

    private KvCache cache() {
        return KvCache.builder(type(), 4, 2, HEAD_SIZE)
                .layers(LAYERS)
                .paged(8, 4, 16)
                .largestStep(2, 4)
                .options(where(Options.causal()))
                .build(planner());
    }

    /** Appends the prompts, one from the host and one from the device, and returns a step of one token each. */
    private List<KvCache.Span> prefill(KvCache cache, List<Inputs> texts) {
        List<KvCache.Span> step = new ArrayList<>();
        for (int member = 0; member < 2; member++) {
            KvCache.Sequence sequence = cache.newSequence();
            for (int layer = 0; layer < LAYERS; layer++) {
                Inputs text = member == 0 ? texts.get(layer) : onDevice(texts.get(layer));
                cache.layer(layer)
                        .append(
                                List.of(sequence.span(PROMPT)),
                                text.k().select(0, member).slice(0, 0, PROMPT),
                                text.v().select(0, member).slice(0, 0, PROMPT));
            }
            step.add(sequence.span(1));
        }
        return step;
    }

    private void send(List<Inputs> texts, int at, List<Inputs> tokens) {
        for (int layer = 0; layer < tokens.size(); layer++) {
            Inputs next = token(texts.get(layer), at);
            stream.copy(next.q(), tokens.get(layer).q());
            stream.copy(next.k(), tokens.get(layer).k());
            stream.copy(next.v(), tokens.get(layer).v());
        }
    }

    private void assertStep(List<Inputs> texts, int at, List<Result> results) {
        for (int layer = 0; layer < LAYERS; layer++) {
            assertToken(texts.get(layer), at, Options.causal(), results.get(layer));
        }
    }

    private void assertToken(Inputs text, int at, Options options, Result step) {
        assertRightOnDevice(
                Inputs.of(
                        text.q().slice(1, at, at + 1),
                        text.k().slice(1, 0, at + 1),
                        text.v().slice(1, 0, at + 1)),
                options.withLayout(Layout.BSHD),
                new Result(step.out().insertAxis(1), step.lse().insertAxis(1)),
                Gradients.none());
    }

    private static void decode(KvCache cache, List<KvCache.Span> step, List<Inputs> tokens, List<Result> results) {
        for (int layer = 0; layer < tokens.size(); layer++) {
            cache.layer(layer)
                    .append(step, tokens.get(layer).k(), tokens.get(layer).v());
            cache.layer(layer).attend(step, tokens.get(layer).q(), results.get(layer));
        }
    }

    private static Inputs token(Inputs text, int at) {
        return Inputs.of(
                text.q().select(1, at), text.k().select(1, at), text.v().select(1, at));
    }
}
