package dev.attention4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Named.named;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;

/**
 * Does random things to a cache and to plain lists of tokens: steps, forks, cuts and draft trees, in a pool so small that it is
 * often full. Each query is held against one call on its own text.
 */
final class CacheModel {
    static final int LAYERS = 2;
    static final int HEADS = 4;
    static final int KEY_HEADS = 2;
    static final int SIZE = 16;
    static final int LATENT_SIZE = 8;

    private static final int PAGES = 14;
    private static final int ROLLBACK = 2;
    private static final int NODES = 7;

    /**
     * What kind of cache it is.
     *
     * @param scales those of keys and of values, {@code [LAYERS, KEY_HEADS]}, if they are fixed
     */
    record Kind(
            DataType type,
            Optional<List<Tensor>> scales,
            boolean latent,
            Options options,
            boolean alibi,
            boolean trees) {
        boolean slides() {
            return options.windowLeft() >= 0;
        }
    }

    /** Returns caches that together have every feature, each with the others that it could upset. */
    static Stream<Named<Kind>> kinds(DataType floats) {
        Tensor small = Tensor.of(new float[] {0.004f, 0.01f, 0.02f, 0.005f}, LAYERS, KEY_HEADS);
        Tensor large = Tensor.of(new float[] {0.05f, 0.02f, 0.03f, 0.04f}, LAYERS, KEY_HEADS);
        float[] byDistance = {1, -1, 0.5f, 2, -2};
        Options window = Options.causal().withWindow(5, 0);
        Options functions = window.withScore((s, _, h, p, j) -> s * (1 + 0.1f * (p % 3)) + byDistance[(p - j + h) % 5])
                .withVisible((_, _, p, j) -> j % 4 != 1 || j == p);
        DataType fp8 = DataType.FLOAT8_E4M3;
        return Stream.of(
                named(
                        "fp8, token scales, trees",
                        new Kind(fp8, Optional.empty(), false, Options.causal(), false, true)),
                named(
                        "int8, fixed scales that saturate, window",
                        new Kind(DataType.INT8, Optional.of(List.of(small, large)), false, window, true, false)),
                named(
                        "latent int8, token scales, window, functions",
                        new Kind(DataType.INT8, Optional.empty(), true, functions, false, false)),
                named(
                        "latent floats, trees, window, ALiBi, functions",
                        new Kind(floats, Optional.empty(), true, functions.withSoftcap(5), true, true)));
    }

    /** What is appended in each layer, in f32: {@code [LAYERS, KEY_HEADS, SIZE]}. */
    private record Token(Tensor k, Tensor v) {}

    private record Text(KvCache.Sequence sequence, List<Token> tokens) {}

    /** A span, and for each of its tokens the text that ends with that one. */
    private record Share(KvCache.Span span, List<List<Token>> contexts) {}

    private final EngineFixture engine;
    private final Kind kind;
    private final UnaryOperator<Tensor> place;
    private final Random random = new Random(11);
    private final Tensor slopes = Tensor.of(new float[] {0.5f, 0.25f, 0.1f, 0});
    private final List<Text> texts = new ArrayList<>();
    private final DataType queryType;
    private final int valueSize;

    private int timesFull;
    private int nodesMoved;
    private int longest;

    /** Takes what puts half of the steps' tensors where they are to lie. */
    CacheModel(EngineFixture engine, Kind kind, UnaryOperator<Tensor> place) {
        this.engine = engine;
        this.kind = kind;
        this.place = place;
        queryType = engine.type();
        valueSize = kind.latent ? LATENT_SIZE : SIZE;
    }

    void run(int rounds) {
        try (KvCache cache = build()) {
            texts.add(new Text(cache.newSequence(), new ArrayList<>()));
            for (int round = 0; round < rounds; round++) {
                Collections.shuffle(texts, random);
                switch (round % 4) {
                    case 1 -> fork(texts.getFirst());
                    case 3 -> cut(texts.getFirst());
                    default -> {}
                }
                advance(cache);
                texts.forEach(text -> assertThat(text.sequence.length()).isEqualTo(text.tokens.size()));
            }
            texts.forEach(text -> text.sequence.close());
            assertThat(cache.freePages()).isEqualTo(PAGES);
        }
        assertThat(nodesMoved > 0)
                .as("whether a path left its tree's first nodes")
                .isEqualTo(kind.trees);
    }

    int timesFull() {
        return timesFull;
    }

    /** Returns how many times over the longest text would have filled the cache. */
    double turnover() {
        return longest / (3.0 * PAGES);
    }

    private KvCache build() {
        KvCacheBuilder builder = KvCache.builder(kind.type, HEADS, KEY_HEADS, SIZE)
                .queryType(queryType)
                .layers(LAYERS)
                .paged(PAGES, 3, 3 * PAGES)
                .largestStep(2, 12)
                .options(engine.where(kind.options));
        kind.scales.ifPresent(scales -> builder.scales(scales.getFirst(), scales.getLast()));
        if (kind.latent) {
            builder.latent(valueSize);
        }
        if (kind.alibi) {
            builder.alibiSlopes(slopes);
        }
        if (kind.trees) {
            builder.draftTrees(NODES);
        }
        return (kind.slides() ? builder.freeBehindWindow(ROLLBACK) : builder).build(engine.planner());
    }

    private void fork(Text parent) {
        texts.add(new Text(parent.sequence.fork(), new ArrayList<>(parent.tokens)));
    }

    /** Two cuts in a row may reach freed pages, and the second then changes nothing. */
    private void cut(Text text) {
        int length = text.tokens.size();
        try {
            text.sequence.truncate(Math.max(0, length - 1 - random.nextInt(ROLLBACK)));
        } catch (IllegalArgumentException e) {
            assertThat(e).hasMessageContaining("which are freed");
        }
        text.tokens.subList((int) text.sequence.length(), length).clear();
    }

    /** The first text gets a tree, in two steps, or else some tokens; and the last one, if it is another, a token with it. */
    private void advance(KvCache cache) {
        Text text = texts.getFirst();
        boolean drafts = kind.trees && random.nextInt(3) > 0;
        List<List<Token>> nodes = new ArrayList<>();
        Share own = drafts ? draft(text, nodes, 4) : grow(text, 1 + random.nextInt(5));
        List<Share> step = texts.size() == 1 ? List.of(own) : List.of(grow(texts.getLast(), 1), own);
        boolean fitted = take(cache, step);
        if (fitted && step.size() > 1) {
            texts.getLast().tokens.add(step.getFirst().contexts.getFirst().getLast());
        }
        List<Token> after = fitted ? own.contexts.getLast() : List.copyOf(text.tokens);
        if (drafts) {
            int appended = !fitted ? 0 : take(cache, List.of(draft(text, nodes, NODES - 4))) ? NODES : 4;
            int node = random.nextInt(appended + 1) - 1;
            text.sequence.accept(node);
            after = node < 0 ? List.copyOf(text.tokens) : nodes.get(node);
            nodesMoved += node >= after.size() - text.tokens.size() ? 1 : 0;
        }
        text.tokens.clear();
        text.tokens.addAll(after);
        longest = Math.max(longest, after.size());
        if (!fitted) {
            texts.removeLast().sequence.close();
            texts.addAll(texts.isEmpty() ? List.of(new Text(cache.newSequence(), new ArrayList<>())) : List.of());
        }
    }

    private Share grow(Text text, int count) {
        List<List<Token>> contexts = new ArrayList<>();
        for (int n = 0; n < count; n++) {
            contexts.add(withNewToken(n == 0 ? text.tokens : contexts.getLast()));
        }
        return new Share(text.sequence.span(count), contexts);
    }

    private Share draft(Text text, List<List<Token>> nodes, int count) {
        int[] parents = new int[count];
        for (int n = 0; n < count; n++) {
            parents[n] = random.nextInt(nodes.size() + 1) - 1;
            nodes.add(withNewToken(parents[n] < 0 ? text.tokens : nodes.get(parents[n])));
        }
        return new Share(text.sequence.draft(parents), List.copyOf(nodes.subList(nodes.size() - count, nodes.size())));
    }

    private List<Token> withNewToken(List<Token> before) {
        List<Token> tokens = new ArrayList<>(before);
        double spread = Math.pow(2, random.nextInt(3) - 1);
        Tensor k = gaussian(spread, LAYERS, KEY_HEADS, SIZE);
        tokens.add(new Token(k, kind.latent ? k : gaussian(1 / spread, LAYERS, KEY_HEADS, SIZE)));
        return tokens;
    }

    /** Takes a step in every layer, and returns true, unless the cache is full. */
    private boolean take(KvCache cache, List<Share> step) {
        List<KvCache.Span> spans = step.stream().map(Share::span).toList();
        List<List<Token>> contexts =
                step.stream().flatMap(share -> share.contexts.stream()).toList();
        List<Token> tokens = contexts.stream().map(List::getLast).toList();
        UnaryOperator<Tensor> put = random.nextBoolean() ? place : UnaryOperator.identity();
        int free = cache.freePages();
        for (int layer = 0; layer < LAYERS; layer++) {
            try {
                Tensor k = put.apply(stack(tokens.stream().map(Token::k).toList(), layer));
                if (kind.latent) {
                    cache.layer(layer).append(spans, k);
                } else {
                    cache.layer(layer)
                            .append(
                                    spans,
                                    k,
                                    put.apply(
                                            stack(tokens.stream().map(Token::v).toList(), layer)));
                }
            } catch (CacheFullException _) {
                assertThat(List.of(layer, cache.freePages())).containsExactly(0, free);
                timesFull++;
                return false;
            }
            Tensor q = gaussian(2, tokens.size(), HEADS, SIZE).copyAs(queryType);
            var result = new Result(
                    Tensor.allocate(queryType, tokens.size(), HEADS, valueSize),
                    Tensor.allocate(DataType.FLOAT32, tokens.size(), HEADS));
            cache.layer(layer).attend(spans, put.apply(q), result);
            for (int n = 0; n < tokens.size(); n++) {
                engine.assertRight(
                        plainCall(contexts.get(n), layer, row(q, n)),
                        kind.options.withLayout(Layout.BSHD),
                        new Result(row(result.out(), n), row(result.lse(), n)),
                        Gradients.none());
            }
        }
        return true;
    }

    private Inputs plainCall(List<Token> text, int layer, Tensor q) {
        Tensor k = stack(text.stream().map(Token::k).toList(), layer);
        Tensor v = stack(text.stream().map(Token::v).toList(), layer);
        Tensor kScale = scales(k, layer, 0);
        Tensor vScale = scales(v, layer, 1);
        Inputs inputs = Inputs.of(q, stored(k, kScale), stored(v, vScale).slice(3, 0, valueSize));
        inputs = kind.type.isFloat() ? inputs : inputs.withScales(kScale.insertAxis(0), vScale.insertAxis(0));
        return kind.alibi ? inputs.withAlibiSlopes(slopes) : inputs;
    }

    /** Returns the scale of each of some rows, {@code [tokens, KEY_HEADS]}. */
    private Tensor scales(Tensor rows, int layer, int which) {
        if (kind.scales.isPresent()) {
            return kind.scales.get().get(which).select(0, layer).broadcastTo(rows.size(0), KEY_HEADS);
        }
        float[] elements = rows.toFloatArray();
        float[] scales = new float[elements.length / SIZE];
        for (int n = 0; n < elements.length; n++) {
            float needed = Math.abs(elements[n]) / (kind.type == DataType.INT8 ? 127 : 448);
            scales[n / SIZE] = kind.type.isFloat() ? 1 : Math.max(scales[n / SIZE], needed);
        }
        return Tensor.of(scales, rows.size(0), KEY_HEADS);
    }

    private Tensor stored(Tensor rows, Tensor scales) {
        float[] elements = rows.toFloatArray();
        float[] divisors = scales.toFloatArray();
        for (int n = 0; n < elements.length; n++) {
            elements[n] /= divisors[n / SIZE];
        }
        return Tensor.of(elements, rows.shape()).copyAs(kind.type).insertAxis(0);
    }

    private Tensor gaussian(double spread, long... shape) {
        float[] elements =
                new float[(int) Tensor.placeholder(DataType.FLOAT32, shape).elements()];
        IntStream.range(0, elements.length).forEach(n -> elements[n] = (float) (spread * random.nextGaussian()));
        return Tensor.of(elements, shape);
    }

    private static Tensor stack(List<Tensor> tokens, int layer) {
        Tensor rows = Tensor.of(new float[tokens.size() * KEY_HEADS * SIZE], tokens.size(), KEY_HEADS, SIZE);
        for (int n = 0; n < tokens.size(); n++) {
            rows.select(0, n).copyFrom(tokens.get(n).select(0, layer));
        }
        return rows;
    }

    /** Returns one token as a batch of one sequence. */
    private static Tensor row(Tensor tokens, int n) {
        return tokens.slice(0, n, n + 1L).insertAxis(0);
    }
}
