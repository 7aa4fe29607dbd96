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
    private final Shares shares = new Shares();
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
        scorer = new Scorer(job, Scorer.Derivatives.NONE);
        outStage = new StripStage(job.valueSize);
    }

    @Override
    public void accept(long task) {
        long number = task / splits.most();
        int split = (int) (task % splits.most());
        blocks.find(job.problem(), number, block);
        shares.select(job, block);
        if (split >= shares.tasks()) {
            return;
        }
        List<ForwardStrip> loaded = strips.load(block);
        if (shares.tasks() == shares.count()) {
            tiles.forEach(block, loaded, shares.firstKey(split), shares.firstKey(split + 1L));
        } else {
            attendShareByShare(loaded);
        }
        if (shares.tasks() == 1 || splits.finish(number, split, shares.tasks(), loaded)) {
            for (int n = 0; n < loaded.size(); n++) {
                store(loaded.get(n));
            }
        }
    }

    /** Gives the bits that a task for each share would. */
    private void attendShareByShare(List<ForwardStrip> loaded) {
        for (long share = 0; share < shares.count(); share++) {
            tiles.forEach(block, loaded, shares.firstKey(share), shares.firstKey(share + 1));
            for (int n = 0; n < loaded.size(); n++) {
                loaded.get(n).endShare(share == 0, share == shares.count() - 1);
            }
        }
    }

    private void attend(ForwardStrip strip, Tile tile) {
        Lines scores = scorer.score(strip, tile);
        strip.softmax().update(scores, tile.from());
        scorer.drop(strip, tile, scores);
        tile.scaleWeights(scores);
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
        if (job.problem().settings().batchInvariant()) {
            softmax.dropSignsOfZeros();
        }
        strip.form.scale(softmax.out(), lanes);
        outStage.store(strip, softmax.out(), job.tensor(Slot.OUT));
        if (job.has(Slot.UNROUNDED)) {
            outStage.storeAgain(strip, job.tensor(Slot.UNROUNDED));
        }
    }
}
