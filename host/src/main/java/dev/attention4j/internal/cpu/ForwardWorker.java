package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.function.LongConsumer;

/** One thread's part in forward. A task is one block of query rows against one split of the keys. */
final class ForwardWorker implements LongConsumer {
    private final CpuCall job;
    private final Blocks blocks;
    private final Splits splits;
    private final Rows block = new Rows();
    private final StripPool<ForwardStrip> strips;
    private final TileWalk<ForwardStrip> tiles;
    private final Scorer scorer;
    private final StripStage outStage;
    private final float[] lanes = new float[KERNELS.line()];

    ForwardWorker(CpuCall job, Problem first, Blocks blocks, Splits splits) {
        this.job = job;
        this.blocks = blocks;
        this.splits = splits;
        strips = new StripPool<>(job, form -> new ForwardStrip(job, form));
        tiles = new TileWalk<>(job, first.keyType(), this::attend);
        scorer = new Scorer(job, first, Scorer.Derivatives.NONE);
        outStage = new StripStage(job.valueSize);
    }

    @Override
    public void accept(long task) {
        long number = task / splits.count();
        int split = (int) (task % splits.count());
        blocks.find(job.problem(), number, block);
        List<ForwardStrip> loaded = strips.load(block);
        tiles.forEach(block, loaded, splits.firstKey(block.batch(), split), splits.firstKey(block.batch(), split + 1));
        if (splits.count() == 1 || splits.finish(number, split, loaded)) {
            for (int n = 0; n < loaded.size(); n++) {
                store(loaded.get(n));
            }
        }
    }

    private void attend(ForwardStrip strip, Tile tile) {
        Lines scores = scorer.score(strip, tile);
        strip.softmax().weigh(scores);
        scorer.drop(strip, tile, scores);
        strip.softmax().accumulate(scores, tile.v());
    }

    private void store(ForwardStrip strip) {
        StripSoftmax softmax = strip.softmax();
        if (job.has(Slot.SINKS)) {
            strip.readPerHead(Slot.SINKS, lanes);
            softmax.addSinks(lanes);
        }
        Tensor lse = job.tensor(Slot.LSE);
        Tensor statistics = job.tensor(Slot.STATISTICS);
        for (int row = 0; row < strip.count(); row++) {
            float max = softmax.max(row);
            float sum = softmax.sum(row);
            lanes[row] = StripSoftmax.inverse(sum);
            if (lse != null) {
                lse.memory().set(JAVA_FLOAT_UNALIGNED, strip.offset(lse, row), (float) (max + Math.log(sum)));
            }
            if (statistics != null) {
                statistics.memory().set(JAVA_FLOAT_UNALIGNED, strip.offset(statistics, row), max);
                statistics.memory().set(JAVA_FLOAT_UNALIGNED, strip.offset(statistics, row) + Float.BYTES, sum);
            }
        }
        strip.form.scale(softmax.out(), lanes);
        outStage.store(strip, softmax.out(), job.tensor(Slot.OUT));
        if (job.has(Slot.UNROUNDED)) {
            outStage.storeAgain(strip, job.tensor(Slot.UNROUNDED));
        }
    }
}
