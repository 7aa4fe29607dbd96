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
    private final Problem problem;
    private final Blocks blocks;
    private final Splits splits;
    private final StripPool<ForwardStrip> strips;
    private final TileWalk tiles;
    private final Scorer scorer;
    private final StripStage outStage;
    private final float[] lanes = new float[KERNELS.line()];

    private ForwardWorker(CpuCall job, Blocks blocks, Splits splits) {
        this.job = job;
        this.blocks = blocks;
        this.splits = splits;
        problem = job.problem();
        strips = new StripPool<>(problem, form -> new ForwardStrip(problem, form));
        tiles = new TileWalk(problem, job.blockN());
        scorer = new Scorer(problem, job.blockN());
        outStage = new StripStage(problem, job.output(Slot.OUT));
    }

    static void run(CpuCall job) {
        var blocks = new Blocks(job.problem(), job.tiling().blockM());
        var splits = new Splits(job);
        job.run(blocks.count() * splits.count(), () -> new ForwardWorker(job, blocks, splits));
    }

    @Override
    public void accept(long task) {
        Rows block = blocks.get(task / splits.count());
        int split = (int) (task % splits.count());
        List<ForwardStrip> loaded = strips.load(block);
        tiles.forEach(block, loaded, splits.keys(block.batch(), split), this::attend);
        if (splits.count() == 1) {
            loaded.forEach(strip -> store(strip, strip.softmax));
        } else {
            List<StripSoftmax> states =
                    loaded.stream().map(ForwardStrip::handOver).toList();
            splits.finish(block, split, states).ifPresent(merged -> {
                for (int n = 0; n < merged.size(); n++) {
                    store(loaded.get(n), merged.get(n));
                }
            });
        }
    }

    private void attend(ForwardStrip strip, Tile tile) {
        Lines scores = scorer.score(strip, tile);
        strip.softmax.weigh(scores);
        scorer.drop(strip, tile, scores);
        strip.softmax.accumulate(scores, tile.v());
    }

    private void store(Strip strip, StripSoftmax softmax) {
        if (problem.has(Slot.SINKS)) {
            strip.readPerHead(Slot.SINKS, lanes);
            softmax.addSinks(lanes);
        }
        Tensor lse = job.output(Slot.LSE);
        Tensor statistics = job.statistics();
        for (int row = 0; row < strip.count(); row++) {
            float max = softmax.max(row);
            float sum = softmax.sum(row);
            lanes[row] = StripSoftmax.inverse(sum);
            lse.memory().set(JAVA_FLOAT_UNALIGNED, strip.offset(lse, row), (float) (max + Math.log(sum)));
            if (statistics.elements() > 0) {
                statistics.memory().set(JAVA_FLOAT_UNALIGNED, strip.offset(statistics, row), max);
                statistics.memory().set(JAVA_FLOAT_UNALIGNED, strip.offset(statistics, row) + Float.BYTES, sum);
            }
        }
        strip.form.scale(softmax.out(), lanes);
        outStage.store(strip, softmax.out());
    }

    private static final class ForwardStrip extends Strip {
        StripSoftmax softmax;

        ForwardStrip(Problem problem, Form form) {
            super(problem, form);
            softmax = new StripSoftmax(form, problem.valueSize());
        }

        @Override
        void load(Rows rows, StripStage queries) {
            super.load(rows, queries);
            softmax.reset();
        }

        /** Gives its state away, and starts a new one. */
        StripSoftmax handOver() {
            StripSoftmax finished = softmax;
            softmax = new StripSoftmax(form, problem.valueSize());
            return finished;
        }
    }
}
