package dev.attention4j.internal.cpu;

import static dev.attention4j.DataType.BOOL;
import static dev.attention4j.DataType.FLOAT16;
import static dev.attention4j.DataType.INT32;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.SPARSE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Attention;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.check.Recipe;
import dev.attention4j.internal.check.Trait;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Indices past 2^31, in sparse files of which only a few pages are ever touched. */
class CpuLargeTest {
    private static final long FAR = 1L << 31;
    private static final Options CPU = Options.causal().withEngine(Engine.CPU).withTiling(Tiling.AUTO.withSplits(1));

    private final Arena arena = Arena.ofShared();

    @TempDir
    Path folder;

    @AfterEach
    void unmap() {
        arena.close();
    }

    @Test
    void keysPastTwoBillionGiveWhatNearOnesDo() throws IOException {
        Inputs near = Recipe.of(FLOAT16, 50, 300, 2).with(Trait.ALIBI).inputs();
        Inputs far = Inputs.of(near.q(), afterManyKeys(near.k()), afterManyKeys(near.v()))
                .withAlibiSlopes(near.alibiSlopes().orElseThrow());
        Options window = CPU.withWindow(200, 0);

        assertSame(
                Attention.forward(far, window).out(),
                Attention.forward(near, window).out());
    }

    @Test
    void everyTensorMayReachPastTwoBillionElements() throws IOException {
        Inputs near = Recipe.of(FLOAT16, 50, 70, 8)
                .heads(2, 2, 1)
                .with(Trait.BACKWARD, Trait.MASK)
                .inputs();
        near = near.withBias(
                Recipe.of(FLOAT16, 50, 1, 70).heads(2, 2, 2).inputs().q());
        Inputs far = Inputs.of(spread(near.q()), spread(near.k()), spread(near.v()))
                .withDout(spread(near.dout().orElseThrow()))
                .withBias(spread(near.bias().orElseThrow()))
                .withMask(near.mask().orElseThrow());
        Result expected = Attention.forward(near, CPU);
        Gradients expectedGradients = Attention.backward(near, CPU);
        var result = new Result(room(expected.out()), room(expected.lse()));
        Gradients gradients = Gradients.none();
        for (Gradient gradient : expectedGradients.present()) {
            gradients = gradients.with(gradient, room(expectedGradients.get(gradient)));
        }

        Attention.forward(far, CPU, result);
        Attention.backward(far, CPU, gradients);

        assertSame(result.out(), expected.out());
        assertSame(result.lse(), expected.lse());
        for (Gradient gradient : expectedGradients.present()) {
            assertSame(gradients.get(gradient), expectedGradients.get(gradient));
        }
    }

    @Test
    void aDenseMaskMayReachPastTwoBillionElements() throws IOException {
        Inputs inputs = Recipe.of(FLOAT16, 50, 70, 8).heads(2, 2, 1).inputs();
        Tensor values = Recipe.of(FLOAT16, 50, 1, 70).heads(2, 2, 2).inputs().q();
        Tensor mask = values.copyAs(INT32).copyAs(BOOL);

        assertSame(
                Attention.forward(inputs.withMask(spread(mask)), CPU).out(),
                Attention.forward(inputs.withMask(mask), CPU).out());
    }

    private Tensor afterManyKeys(Tensor keys) throws IOException {
        long length = FAR + keys.size(2);
        Tensor all = Tensor.wrap(FLOAT16, map(length * keys.size(3) * Short.BYTES), 1, 1, length, keys.size(3));
        all.slice(2, FAR, length).copyFrom(keys);
        return all;
    }

    private Tensor spread(Tensor tensor) throws IOException {
        Tensor copy = room(tensor);
        copy.copyFrom(tensor);
        return copy;
    }

    /** Returns zeros like a tensor of two batches, with the second 2^31 elements after the first. */
    private Tensor room(Tensor like) throws IOException {
        long[] strides = new long[like.rank()];
        Tensor rowMajor = Tensor.placeholder(like.type(), like.shape());
        Arrays.setAll(strides, axis -> axis == 0 ? FAR : rowMajor.stride(axis));
        return Tensor.wrap(
                like.type(), map((FAR + like.elements()) * like.type().bytes()), 0, like.shape(), strides);
    }

    private MemorySegment map(long bytes) throws IOException {
        Path file = Files.createTempDirectory(folder, "tensor").resolve("sparse");
        try (FileChannel channel = FileChannel.open(file, CREATE_NEW, SPARSE, READ, WRITE)) {
            return channel.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
        }
    }

    private static void assertSame(Tensor actual, Tensor expected) {
        assertThat(actual.toFloatArray()).isEqualTo(expected.toFloatArray());
    }
}
