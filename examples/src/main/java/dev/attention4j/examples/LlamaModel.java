package dev.attention4j.examples;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The float32 weights of a Llama 2, as llama2.c stores them. A matrix has a row for each of its outputs. */
@SuppressWarnings("ArrayRecordComponent") // Weights are never compared.
record LlamaModel(Sizes sizes, float[] embedding, List<Layer> layers, float[] finalNorm, float[] classifier) {
    private static final int HEADER_BYTES = 7 * Integer.BYTES;

    record Sizes(int width, int hidden, int layers, int heads, int keyHeads, int vocabulary, int context) {
        int headSize() {
            return width / heads;
        }

        int keyWidth() {
            return keyHeads * headSize();
        }
    }

    record Layer(
            float[] attentionNorm,
            float[] query,
            float[] key,
            float[] value,
            float[] output,
            float[] feedForwardNorm,
            float[] gate,
            float[] down,
            float[] up) {}

    /**
     * Reads a checkpoint.
     *
     * @throws IllegalArgumentException if the file is something else
     */
    static LlamaModel load(Path file) throws IOException {
        try (var channel = FileChannel.open(file);
                var arena = Arena.ofConfined()) {
            return new Reader(file, channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena)).model();
        }
    }

    private static final class Reader {
        private final Path file;
        private final MemorySegment bytes;
        private long position = HEADER_BYTES;

        Reader(Path file, MemorySegment bytes) {
            this.file = file;
            this.bytes = bytes;
        }

        LlamaModel model() {
            require(bytes.byteSize() >= HEADER_BYTES, "it has no header");
            int[] header = bytes.asSlice(0, HEADER_BYTES).toArray(JAVA_INT.withOrder(LITTLE_ENDIAN));
            // A negative vocabulary says that the classifier is not the embedding.
            boolean tied = header[5] > 0;
            header[5] = Math.abs(header[5]);
            var sizes = new Sizes(header[0], header[1], header[2], header[3], header[4], header[5], header[6]);
            require(
                    Arrays.stream(header).allMatch(size -> size > 0)
                            && sizes.width % (2L * sizes.heads) == 0
                            && sizes.heads % sizes.keyHeads == 0,
                    "its header gives " + sizes);
            float[] embedding = next(sizes.vocabulary, sizes.width);
            List<Layer> layers = layers(sizes);
            float[] finalNorm = next(1, sizes.width);
            next(sizes.context, sizes.headSize()); // Tables of rotations, which are easier to compute.
            float[] classifier = tied ? embedding : next(sizes.vocabulary, sizes.width);
            require(position == bytes.byteSize(), "it is longer than its header says");
            return new LlamaModel(sizes, embedding, layers, finalNorm, classifier);
        }

        /** The file has one kind of weight for all layers, and then the next kind. */
        private List<Layer> layers(Sizes sizes) {
            int count = sizes.layers;
            int width = sizes.width;
            List<float[]> attentionNorm = next(count, 1, width);
            List<float[]> query = next(count, width, width);
            List<float[]> key = next(count, sizes.keyWidth(), width);
            List<float[]> value = next(count, sizes.keyWidth(), width);
            List<float[]> output = next(count, width, width);
            List<float[]> feedForwardNorm = next(count, 1, width);
            List<float[]> gate = next(count, sizes.hidden, width);
            List<float[]> down = next(count, width, sizes.hidden);
            List<float[]> up = next(count, sizes.hidden, width);
            return IntStream.range(0, count)
                    .mapToObj(n -> new Layer(
                            attentionNorm.get(n),
                            query.get(n),
                            key.get(n),
                            value.get(n),
                            output.get(n),
                            feedForwardNorm.get(n),
                            gate.get(n),
                            down.get(n),
                            up.get(n)))
                    .toList();
        }

        private List<float[]> next(int count, int rows, int columns) {
            List<float[]> matrices = new ArrayList<>();
            while (matrices.size() < count) {
                matrices.add(next(rows, columns));
            }
            return matrices;
        }

        private float[] next(int rows, int columns) {
            long elements = (long) rows * columns;
            require(elements <= (bytes.byteSize() - position) / Float.BYTES, "it is shorter than its header says");
            MemorySegment matrix = bytes.asSlice(position, elements * Float.BYTES);
            position += matrix.byteSize();
            return matrix.toArray(JAVA_FLOAT.withOrder(LITTLE_ENDIAN));
        }

        private void require(boolean holds, String cause) {
            if (!holds) {
                throw new IllegalArgumentException(file + " is not a float32 checkpoint of llama2.c: " + cause);
            }
        }
    }
}
