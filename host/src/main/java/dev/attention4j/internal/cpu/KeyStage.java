package dev.attention4j.internal.cpu;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Arrays;

/** Reads a tile of K and V as floats, from any type and storage. Latent values come with their keys. One worker's. */
final class KeyStage {
    private final CpuCall job;
    private final Stage keyStage;
    private final Stage valueStage;
    private final float[] scales;

    /** The first columns of the keys. */
    private final Matrix latentValues;

    private int batch;
    private int keyHead;
    private long firstKey;
    private int count;

    KeyStage(CpuCall job, DataType type) {
        this.job = job;
        keyStage = new Stage(job.tileKeys, job.headSize);
        valueStage = new Stage(job.tileKeys, job.valueSize);
        keyStage.expect(type);
        valueStage.expect(type);
        scales = new float[job.tileKeys];
        latentValues = new Matrix(keyStage.room().values, 0, 0, job.valueSize, keyStage.room().rowStep, 1);
    }

    /** Points a tile at the keys of a block from {@code from} up to {@code to}. They last until the next call. */
    void read(Rows block, long from, long to, Tile tile) {
        Problem problem = job.problem();
        batch = block.batch();
        keyHead = block.firstHead() / problem.group();
        firstKey = from;
        count = (int) (to - from);
        Matrix keys = widen(fetch(keyStage, Slot.K), Slot.K_SCALE, keyStage);
        Matrix values;
        if (!problem.isLatent()) {
            values = widen(fetch(valueStage, Slot.V), Slot.V_SCALE, valueStage);
        } else if (problem.has(Slot.V_SCALE)) {
            values = widen(keyStage, Slot.V_SCALE, valueStage);
        } else {
            values = latentValues.rows(0, count);
        }
        tile.moveTo(from, false, keys, values);
    }

    private Stage fetch(Stage stage, Slot slot) {
        Tensor tensor = job.problem().tensor(slot);
        for (int row = 0; row < count; row = endOfRun(row)) {
            stage.fetch(row, tensor, offset(tensor, row), endOfRun(row) - row);
        }
        return stage;
    }

    /** Returns what a stage has fetched as floats. If that is in 8 bits, it goes to the room of {@code target}. */
    private Matrix widen(Stage source, Slot scale, Stage target) {
        if (!Elements.isQuantized(job.problem().keyType())) {
            return source.fetched(count);
        }
        if (job.problem().has(scale)) {
            readScales(job.problem().tensor(scale));
        } else {
            Arrays.fill(scales, 0, count, 1);
        }
        Matrix floats = target.room().rows(0, count);
        source.dequantize(scales, floats);
        return floats;
    }

    private void readScales(Tensor tensor) {
        long step = tensor.stride(2) * Float.BYTES;
        for (int row = 0; row < count; ) {
            long at = offset(tensor, row);
            for (int end = endOfRun(row); row < end; row++, at += step) {
                scales[row] = tensor.memory().get(JAVA_FLOAT_UNALIGNED, at);
            }
        }
    }

    private long offset(Tensor tensor, int row) {
        return job.problem().keyRow(tensor, batch, keyHead, firstKey + row);
    }

    /** Returns where the rows end that follow this one in memory: with its page, or with the tile. */
    private int endOfRun(int row) {
        Problem problem = job.problem();
        return problem.storage().pagedKeys()
                ? (int) Math.min(count, row + problem.pageSize() - (firstKey + row) % problem.pageSize())
                : count;
    }
}
