package dev.attention4j.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the decoder against one in float64 that has no cache, and that finds its random weights by their offsets. */
class StoryTest {
    private static final int WIDTH = 16;
    private static final int HIDDEN = 24;
    private static final int LAYERS = 2;
    private static final int HEADS = 4;
    private static final int KEY_HEADS = 2;
    private static final int VOCABULARY = 20;
    private static final int CONTEXT = 9;
    private static final int SIZE = WIDTH / HEADS;
    private static final int KEY_WIDTH = KEY_HEADS * SIZE;

    private static final int ATTENTION_NORM = VOCABULARY * WIDTH;
    private static final int QUERY = ATTENTION_NORM + LAYERS * WIDTH;
    private static final int KEY = QUERY + LAYERS * WIDTH * WIDTH;
    private static final int VALUE = KEY + LAYERS * KEY_WIDTH * WIDTH;
    private static final int OUTPUT = VALUE + LAYERS * KEY_WIDTH * WIDTH;
    private static final int FEED_NORM = OUTPUT + LAYERS * WIDTH * WIDTH;
    private static final int GATE = FEED_NORM + LAYERS * WIDTH;
    private static final int DOWN = GATE + LAYERS * HIDDEN * WIDTH;
    private static final int UP = DOWN + LAYERS * HIDDEN * WIDTH;
    private static final int FINAL_NORM = UP + LAYERS * HIDDEN * WIDTH;
    private static final int CLASSIFIER = FINAL_NORM + WIDTH + CONTEXT * SIZE;

    private final Random random = new Random(3);
    private final double[] weights =
            vector(CLASSIFIER + VOCABULARY * WIDTH, _ -> (float) (random.nextGaussian() * 0.6));

    @TempDir
    Path folder;

    @ParameterizedTest
    @MethodSource("dev.attention4j.examples.ExamplesTest#engines")
    void givesTheLogitsOfThePlainDecoder(Engine engine) throws IOException {
        List<Integer> text = List.of(1, 7, 3, 19, 7, 0);

        try (var story = new Story(LlamaModel.load(save(checkpoint(true))), engine, DataType.FLOAT32)) {
            for (int length = 1; length <= text.size(); length++) {
                float[] actual = story.next(text.get(length - 1));
                assertThat(vector(VOCABULARY, n -> actual[n]))
                        .containsExactly(logits(text.subList(0, length), 0), within(1e-4));
            }
        }
    }

    /** Runs on the simulator, or on the SDK's default device. */
    @Test
    void givesTheSameLogitsAsTaskGraphs() throws Exception {
        List<Integer> text = List.of(1, 7, 3, 19);

        try (var story = new GraphStory(LlamaModel.load(save(checkpoint(true))), Engine.AUTO, false)) {
            for (int length = 1; length <= text.size(); length++) {
                float[] actual = story.next(text.get(length - 1));
                assertThat(vector(VOCABULARY, n -> actual[n]))
                        .containsExactly(logits(text.subList(0, length), 0), within(1e-4));
            }
        }
    }

    @Test
    void takesTheLikeliestTokenOfItsOwnClassifierUntilTheContextIsFull() throws IOException {
        try (var story = new Story(LlamaModel.load(save(checkpoint(false))), Engine.CPU, DataType.FLOAT32)) {
            List<Integer> text = new ArrayList<>(List.of(Vocabulary.START));
            text.addAll(story.tell(100));

            assertThat(text).hasSize(CONTEXT + 1);
            for (int length = 1; length <= CONTEXT; length++) {
                double[] logits = logits(text.subList(0, length), CLASSIFIER);
                assertThat(logits[text.get(length)])
                        .isEqualTo(Arrays.stream(logits).max().orElseThrow());
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"FLOAT32,0.01", "BFLOAT16,2", "INT8,2", "FLOAT8_E4M3,10"})
    void aNarrowCacheHasNearlyThePerplexityOfThePlainDecoder(DataType cache, double percent) throws IOException {
        List<Integer> text = List.of(Vocabulary.START, 7, 3, 19, 7, 0);
        double surprise = 0;
        for (int length = 1; length < text.size(); length++) {
            double[] logits = logits(text.subList(0, length), 0);
            surprise += Math.log(Arrays.stream(logits).map(Math::exp).sum()) - logits[text.get(length)];
        }

        try (var story = new Story(LlamaModel.load(save(checkpoint(true))), Engine.CPU, cache)) {
            assertThat(story.perplexity(text.subList(1, text.size())))
                    .isCloseTo(Math.exp(surprise / (text.size() - 1)), withinPercentage(percent));
        }
    }

    @Test
    void joinsPiecesAndRawBytesIntoText() throws IOException {
        Path file = save(tokenizer(" Caf", "<0xC3>", "<0xA9>", " ü"));

        assertThat(Vocabulary.load(file, 4).text(List.of(0, 1, 2, 3))).isEqualTo("Café ü");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Vocabulary.load(file, 5))
                .withMessageContaining("has 4 tokens, but the model has 5");
    }

    @Test
    void refusesOtherFiles() {
        byte[] whole = checkpoint(true);

        for (byte[] bytes : List.of(
                new byte[0],
                Arrays.copyOf(whole, whole.length - 4),
                Arrays.copyOf(whole, whole.length + 4),
                tokenizer("a", "b", "c"))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> LlamaModel.load(save(bytes)))
                    .withMessageContaining("is not a float32 checkpoint");
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Vocabulary.load(save(whole), VOCABULARY))
                .withMessageContaining("is not a tokenizer");
    }

    private double[] logits(List<Integer> text, int classifier) {
        List<double[]> rows = text.stream()
                .map(token -> vector(WIDTH, n -> weights[token * WIDTH + n]))
                .toList();
        for (int layer = 0; layer < LAYERS; layer++) {
            rows = layer(layer, rows);
        }
        return times(classifier, 0, VOCABULARY, norm(FINAL_NORM, 0, rows.getLast()));
    }

    private List<double[]> layer(int layer, List<double[]> rows) {
        List<double[]> keys = new ArrayList<>();
        List<double[]> values = new ArrayList<>();
        List<double[]> results = new ArrayList<>();
        for (double[] row : rows) {
            double[] x = norm(ATTENTION_NORM, layer, row);
            double[] q = turned(times(QUERY, layer, WIDTH, x), keys.size());
            keys.add(turned(times(KEY, layer, KEY_WIDTH, x), keys.size()));
            values.add(times(VALUE, layer, KEY_WIDTH, x));
            double[] attended = times(OUTPUT, layer, WIDTH, vector(WIDTH, n -> attention(q, keys, values, n)));
            double[] middle = vector(WIDTH, n -> row[n] + attended[n]);
            double[] gate = times(GATE, layer, HIDDEN, norm(FEED_NORM, layer, middle));
            double[] up = times(UP, layer, HIDDEN, norm(FEED_NORM, layer, middle));
            double[] fed = times(DOWN, layer, WIDTH, vector(HIDDEN, n -> up[n] * gate[n] / (1 + Math.exp(-gate[n]))));
            results.add(vector(WIDTH, n -> middle[n] + fed[n]));
        }
        return results;
    }

    private static double attention(double[] q, List<double[]> keys, List<double[]> values, int column) {
        int head = column / SIZE * SIZE;
        int keyHead = column / SIZE / (HEADS / KEY_HEADS) * SIZE;
        double[] shares = vector(
                keys.size(), j -> Math.exp(sum(SIZE, d -> q[head + d] * keys.get(j)[keyHead + d]) / Math.sqrt(SIZE)));
        return sum(shares.length, j -> shares[j] * values.get(j)[keyHead + column % SIZE])
                / Arrays.stream(shares).sum();
    }

    private static double[] turned(double[] x, int position) {
        return vector(x.length, n -> {
            double angle = position * Math.pow(1e4, -1.0 * (n % SIZE - n % 2) / SIZE);
            return x[n] * Math.cos(angle) + (n % 2 == 0 ? -x[n + 1] : x[n - 1]) * Math.sin(angle);
        });
    }

    private double[] norm(int start, int layer, double[] x) {
        double root = Math.sqrt(sum(WIDTH, n -> x[n] * x[n]) / WIDTH + 1e-5);
        return vector(WIDTH, n -> weights[start + layer * WIDTH + n] * x[n] / root);
    }

    private double[] times(int start, int layer, int rows, double[] x) {
        return vector(rows, row -> sum(x.length, n -> weights[start + (layer * rows + row) * x.length + n] * x[n]));
    }

    private static double[] vector(int length, IntToDoubleFunction element) {
        return IntStream.range(0, length).mapToDouble(element).toArray();
    }

    private static double sum(int length, IntToDoubleFunction term) {
        return IntStream.range(0, length).mapToDouble(term).sum();
    }

    private byte[] checkpoint(boolean tied) {
        int floats = tied ? CLASSIFIER : weights.length;
        ByteBuffer bytes = ByteBuffer.allocate(4 * (7 + floats)).order(ByteOrder.LITTLE_ENDIAN);
        IntStream.of(WIDTH, HIDDEN, LAYERS, HEADS, KEY_HEADS, tied ? VOCABULARY : -VOCABULARY, CONTEXT)
                .forEach(bytes::putInt);
        Arrays.stream(weights, 0, floats).forEach(weight -> bytes.putFloat((float) weight));
        return bytes.array();
    }

    private static byte[] tokenizer(String... pieces) {
        ByteBuffer bytes =
                ByteBuffer.allocate(1024).order(ByteOrder.LITTLE_ENDIAN).putInt(6);
        for (String piece : pieces) {
            bytes.putFloat(0).putInt(piece.getBytes(UTF_8).length).put(piece.getBytes(UTF_8));
        }
        return Arrays.copyOf(bytes.array(), bytes.position());
    }

    private Path save(byte[] bytes) throws IOException {
        return Files.write(Files.createTempFile(folder, "model", ".bin"), bytes);
    }
}
