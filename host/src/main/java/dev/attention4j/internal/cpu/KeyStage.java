package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Reads a tile of K and V as floats, from any type and storage. Latent values come with their keys. The scales of 8-bit
 * rows are kept apart, for the products and the weights, which are fewer than the elements. One worker's.
 */
final class KeyStage {
    private final CpuCall job;
    private final KeyRuns runs;
    private final Stage keyStage;
    private final Stage valueStage;
    private final float[] keyScales;
    private final float[] valueScales;

    /** The first columns of the keys. */
    private final Matrix latentValues;

    private long firstKey;
    private int count;

    KeyStage(CpuCall job, DataType type) {
        this.job = job;
        runs = new KeyRuns(job.tileKeys);
        keyStage = new Stage(job.tileKeys, job.headSize);
        valueStage = new Stage(job.latent ? 0 : job.tileKeys, job.valueSize);
        keyStage.expect(type);
        valueStage.expect(type);
        keyScales = new float[job.tileKeys + 2 * KERNELS.line()];
        valueScales = new float[keyScales.length];
        latentValues = new Matrix(keyStage.room().values, 0, 0, job.valueSize, keyStage.room().rowStep, 1);
    }

    /** Points a tile at the keys of a block from {@code from} up to {@code to}. They last until the next call. */
    void read(Rows block, long from, long to, Tile tile) {
        Problem problem = job.problem();
        firstKey = from;
        count = (int) (to - from);
        runs.find(problem, block, from, count);
        Matrix keys = fetch(keyStage, Slot.K);
        tile.moveTo(from, false, keys, job.latent ? latentValues.rows(0, count) : fetch(valueStage, Slot.V));
        if (isQuantized()) {
            readScales(Slot.K_SCALE, keyScales);
            readScales(Slot.V_SCALE, valueScales);
        }
    }

    /** Gives the products with a part of the last tile the scales of their keys. */
    void scaleProducts(long from, Lines products) {
        scale(from, products, keyScales);
    }

    /** Gives the weights of a part of the last tile the scales of their values. */
    void scaleWeights(long from, Lines weights) {
        scale(from, weights, valueScales);
    }

    private void scale(long from, Lines values, float[] scales) {
        if (isQuantized()) {
            KERNELS.scaleByKey(values, scales, (int) (from - firstKey));
        }
    }

    private boolean isQuantized() {
        return Elements.isQuantized(job.problem().keyType());
    }

    private Matrix fetch(Stage stage, Slot slot) {
        Tensor tensor = job.problem().tensor(slot);
        runs.prefetch(tensor);
        for (int run = 0; run < runs.count(); run++) {
            stage.fetch(runs.start(run), tensor, runs.offset(tensor, run), runs.length(run));
        }
        return stage.fetched(count);
    }

    private void readScales(Slot slot, float[] scales) {
        Tensor tensor = job.problem().tensor(slot);
        if (tensor == null) {
            Arrays.fill(scales, 0, count, 1);
        } else {
            runs.prefetch(tensor);
            for (int run = 0; run < runs.count(); run++) {
                readScales(tensor, runs.offset(tensor, run), scales, runs.start(run), runs.length(run));
            }
        }
        if (job.problem().keyType() == DataType.FLOAT8_E4M3) {
            for (int row = 0; row < count; row++) {
                scales[row] *= Kernels.FLOAT8_UNIT;
            }
        }
    }

    private static void readScales(Tensor tensor, long offset, float[] scales, int start, int length) {
        MemorySegment memory = tensor.memory();
        if (tensor.stride(2) == 0) {
            Arrays.fill(scales, start, start + length, memory.get(JAVA_FLOAT_UNALIGNED, offset));
        } else if (tensor.stride(2) == 1) {
            MemorySegment.copy(memory, JAVA_FLOAT_UNALIGNED, offset, scales, start, length);
        } else {
            for (int n = 0; n < length; n++) {
                scales[start + n] = memory.get(JAVA_FLOAT_UNALIGNED, offset + n * tensor.stride(2) * Float.BYTES);
            }
        }
    }
}
