package dev.attention4j.examples;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.KvCache;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import java.util.Random;
import java.util.stream.IntStream;

/** Prefills a prompt and then decodes token by token, which equals one causal call over the whole text. */
public final class Decode {
    private static final int HEADS = 8;
    private static final int KEY_HEADS = 2;
    private static final int HEAD_SIZE = 64;
    private static final int PROMPT = 100;
    private static final int TEXT = 150;

    private final Random random = new Random(1);
    private final Tensor q = tokens(HEADS);
    private final Tensor k = tokens(KEY_HEADS);
    private final Tensor v = tokens(KEY_HEADS);

    /** Takes the name of an engine, or none for {@code auto}. */
    public static void main(String[] args) {
        System.out.println("largest difference from one causal call: " + new Decode().compare(Engines.named(args)));
    }

    double compare(Engine engine) {
        Options options = Options.causal().withEngine(engine);
        float[] stepwise = stepByStep(options).toFloatArray();
        Inputs text = Inputs.of(q.insertAxis(0), k.insertAxis(0), v.insertAxis(0));
        float[] atOnce =
                Attention.forward(text, options.withLayout(Layout.BSHD)).out().toFloatArray();
        return IntStream.range(0, atOnce.length)
                .mapToDouble(n -> Math.abs(stepwise[n] - atOnce[n]))
                .max()
                .orElseThrow();
    }

    private Tensor stepByStep(Options options) {
        Tensor out = Tensor.allocate(q.type(), q.shape());
        try (KvCache cache = KvCache.builder(DataType.FLOAT16, HEADS, KEY_HEADS, HEAD_SIZE)
                        .paged(64, 16, TEXT)
                        .options(options)
                        .build();
                KvCache.Sequence sequence = cache.newSequence()) {
            for (int to = PROMPT; to <= TEXT; to++) {
                long from = sequence.length();
                cache.append(sequence, k.slice(0, from, to), v.slice(0, from, to));
                out.slice(0, from, to)
                        .copyFrom(cache.attend(sequence, q.slice(0, from, to)).out());
            }
            System.out.println(cache.plan().engine() + ": " + cache.counters());
        }
        return out;
    }

    private Tensor tokens(int heads) {
        float[] values = new float[TEXT * heads * HEAD_SIZE];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) random.nextGaussian();
        }
        return Tensor.of(values, TEXT, heads, HEAD_SIZE).copyAs(DataType.FLOAT16);
    }
}
