package dev.attention4j.examples;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.KvCache;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** A Llama 2 decoder that tells a story at temperature 0. Attention and the cache are the library's; the rest is loops. */
public final class Story implements Decoder, AutoCloseable {
    static final double NORM_EPSILON = 1e-5;
    static final double ROTARY_BASE = 10_000;

    private static final List<DataType> CACHE_TYPES =
            List.of(DataType.FLOAT32, DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT8_E4M3, DataType.INT8);

    private final LlamaModel model;
    private final LlamaModel.Sizes sizes;
    private final KvCache cache;
    private final KvCache.Sequence text;

    Story(LlamaModel model, Engine engine, DataType cacheType) {
        this.model = model;
        sizes = model.sizes();
        cache = KvCache.builder(cacheType, sizes.heads(), sizes.keyHeads(), sizes.headSize())
                .queryType(DataType.FLOAT32)
                .layers(sizes.layers())
                .contiguous(1, sizes.context())
                .largestStep(1, 1)
                .options(Options.causal().withEngine(engine))
                .build();
        text = cache.newSequence();
    }

    /**
     * Takes a model and its tokenizer in the format of llama2.c, and perhaps the name of an engine. {@code --cache=TYPE}
     * stores keys and values in that type. {@code --perplexity} prints, in place of its story, how well it then predicts the
     * one that it tells with an f32 cache.
     */
    public static void main(String[] args) {
        try {
            List<String> words = new ArrayList<>(List.of(args));
            boolean measures = words.remove("--perplexity");
            DataType cacheType = takeCacheType(words);
            if (words.size() < 2 || words.size() > 3) {
                throw new IllegalArgumentException(
                        "usage: Story MODEL TOKENIZER [ENGINE] [--cache=TYPE] [--perplexity]");
            }
            LlamaModel model = LlamaModel.load(Path.of(words.get(0)));
            Vocabulary vocabulary =
                    Vocabulary.load(Path.of(words.get(1)), model.sizes().vocabulary());
            Engine engine = Engines.named(words.subList(2, words.size()).toArray(String[]::new));
            try (var story = new Story(model, engine, cacheType)) {
                System.out.println(measures ? story.report(engine) : vocabulary.text(story.tell(STORY_TOKENS)));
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
    public float[] next(int token) {
        long position = text.length();
        float[] x = Arrays.copyOfRange(model.embedding(), token * sizes.width(), (token + 1) * sizes.width());
        for (int n = 0; n < sizes.layers(); n++) {
            LlamaModel.Layer layer = model.layers().get(n);
            add(x, attend(cache.layer(n), layer, norm(x, layer.attentionNorm()), position));
            add(x, feedForward(layer, norm(x, layer.feedForwardNorm())));
        }
        return multiply(model.classifier(), norm(x, model.finalNorm()));
    }

    @Override
    public void close() {
        cache.close();
    }

    private static DataType takeCacheType(List<String> words) {
        String flag = words.stream()
                .filter(word -> word.startsWith("--cache="))
                .findFirst()
                .orElse("--cache=f32");
        words.remove(flag);
        return CACHE_TYPES.stream()
                .filter(type -> flag.equals("--cache=" + type))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "the cache's type must be one of " + CACHE_TYPES + ", not as in " + flag));
    }

    private String report(Engine engine) {
        try (var exact = new Story(model, engine, DataType.FLOAT32)) {
            List<Integer> tokens = exact.tell(STORY_TOKENS);
            return String.format(Locale.ROOT, "perplexity %.4f on %d tokens", perplexity(tokens), tokens.size());
        }
    }

    private float[] attend(KvCache.Layer past, LlamaModel.Layer layer, float[] x, long position) {
        Tensor q = heads(rotate(multiply(layer.query(), x), position));
        Tensor k = heads(rotate(multiply(layer.key(), x), position));
        Tensor v = heads(multiply(layer.value(), x));
        float[] out = new float[x.length];
        List<KvCache.Span> step = List.of(text.span(1));
        past.append(step, k, v);
        past.attend(step, q, heads(out));
        return multiply(layer.output(), out);
    }

    /** SwiGLU. */
    private static float[] feedForward(LlamaModel.Layer layer, float[] x) {
        float[] gate = multiply(layer.gate(), x);
        float[] hidden = multiply(layer.up(), x);
        for (int n = 0; n < hidden.length; n++) {
            hidden[n] *= (float) (gate[n] / (1 + Math.exp(-gate[n])));
        }
        return multiply(layer.down(), hidden);
    }

    /** Wraps one token's row as {@code [tokens, heads, size]}. */
    private Tensor heads(float[] row) {
        return Tensor.of(row, 1, row.length / sizes.headSize(), sizes.headSize());
    }

    /** Rotary embedding: turns each pair of a head by its own multiple of the position. */
    private float[] rotate(float[] row, long position) {
        float[] turned = new float[row.length];
        for (int n = 0; n < row.length; n += 2) {
            double angle = position / Math.pow(ROTARY_BASE, (double) (n % sizes.headSize()) / sizes.headSize());
            turned[n] = (float) (row[n] * Math.cos(angle) - row[n + 1] * Math.sin(angle));
            turned[n + 1] = (float) (row[n] * Math.sin(angle) + row[n + 1] * Math.cos(angle));
        }
        return turned;
    }

    /** RMSNorm. */
    private static float[] norm(float[] x, float[] weights) {
        double squares = 0;
        for (float value : x) {
            squares += value * value;
        }
        float scale = (float) (1 / Math.sqrt(squares / x.length + NORM_EPSILON));
        float[] y = new float[x.length];
        for (int n = 0; n < x.length; n++) {
            y[n] = weights[n] * scale * x[n];
        }
        return y;
    }

    private static float[] multiply(float[] matrix, float[] x) {
        float[] y = new float[matrix.length / x.length];
        for (int row = 0; row < y.length; row++) {
            for (int n = 0; n < x.length; n++) {
                y[row] += matrix[row * x.length + n] * x[n];
            }
        }
        return y;
    }

    private static void add(float[] x, float[] change) {
        for (int n = 0; n < x.length; n++) {
            x[n] += change[n];
        }
    }
}
