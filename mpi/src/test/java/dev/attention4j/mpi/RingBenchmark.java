package dev.attention4j.mpi;

import dev.attention4j.DataType;
import dev.attention4j.Gradients;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;

/** Times causal attention under {@code mpirun}. Its arguments are the tokens, heads, head size and type. */
public final class RingBenchmark {
    private static final int WARM_UPS = 2;
    private static final int ROUNDS = 5;

    private RingBenchmark() {}

    public static void main(String[] arguments) throws IOException {
        try (OpenMpi mpi = OpenMpi.init();
                RingAttention ring = RingAttention.open(mpi.world())) {
            TokenSlice slice = TokenSlice.zigzag(Long.parseLong(arguments[0]), ring.rank(), ring.ranks());
            long[] shape = {1, Long.parseLong(arguments[1]), slice.length(), Long.parseLong(arguments[2])};
            Tensor[] x = new Tensor[8];
            Arrays.setAll(x, _ -> Tensor.allocate(DataType.valueOf(arguments[3]), shape));
            var random = new Random(ring.rank());
            float[] row = new float[(int) shape[3]];
            for (long token = 0; token < 4 * slice.length(); token++) {
                for (int d = 0; d < row.length; d++) {
                    row[d] = (float) random.nextGaussian();
                }
                x[(int) (token % 4)].select(2, token / 4).copyFrom(Tensor.of(row));
            }
            double[] forward = new double[ROUNDS], backward = new double[ROUNDS];
            for (int round = -WARM_UPS; round < ROUNDS; round++) {
                long start = System.nanoTime();
                try (RingForward saved = ring.forward(x[0], x[1], x[2], slice, Options.causal(), x[4])) {
                    long middle = System.nanoTime();
                    saved.backward(x[3], Gradients.of(x[5], x[6], x[7]));
                    forward[Math.max(0, round)] = (middle - start) / 1e9;
                    backward[Math.max(0, round)] = (System.nanoTime() - middle) / 1e9;
                }
            }
            System.out.println(String.format(
                    "rank %d of %d: forward %.3f s, backward %.3f s, %s",
                    ring.rank(), ring.ranks(), median(forward), median(backward), peakMemory()));
        }
    }

    private static double median(double[] seconds) {
        return Arrays.stream(seconds).sorted().toArray()[seconds.length / 2];
    }

    private static String peakMemory() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmHWM"))
                .findFirst()
                .orElseThrow();
    }
}
