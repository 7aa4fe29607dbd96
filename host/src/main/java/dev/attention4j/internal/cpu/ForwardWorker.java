package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Tensor;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.function.LongConsumer;

/** One thread's part in forward. A task is one block of query rows against one split of the keys. */
final class ForwardWorker implements LongConsumer {
    private final Job job;
    private final Problem problem;
    private final Blocks blocks;
    private final Splits splits;
    private final Strips<ForwardStrip> strips;
    private final TileWalk tiles;
    private final Scorer scorer;
    private final Stage outStage;

    private ForwardWorker(Job job, Blocks blocks, Splits splits) {
        this.job = job;
        this.blocks = blocks;
        this.splits = splits;
        problem = job.problem();
        strips = new Strips<>(problem, form -> new ForwardStrip(problem, form));
        tiles = new TileWalk(problem, job.blockN());
        scorer = new Scorer(problem, job.blockN());
        outStage = new Stage(job.output(Slot.OUT), 1);
    }

    static void run(Job job) {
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
            List<Softmax> states = loaded.stream().map(ForwardStrip::handOver).toList();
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

    private void store(Strip strip, Softmax softmax) {
        if (problem.has(Slot.SINKS)) {
            softmax.addSinks(sinks(strip));
        }
        Rows rows = strip.rows();
        for (int row = 0; row < strip.count(); row++) {
            float max = softmax.max(row);
            float sum = softmax.sum(row);
            outStage.store(rows.offset(problem, job.output(Slot.OUT), row), softmax.out(), row, sum == 0 ? 0 : 1 / sum);
            put(job.output(Slot.LSE), rows, row, 0, (float) (max + Math.log(sum)));
            if (job.statistics().elements() > 0) {
                put(job.statistics(), rows, row, 0, max);
                put(job.statistics(), rows, row, 1, sum);
            }
        }
    }

    private float[] sinks(Strip strip) {
        float[] sinks = new float[KERNELS.line()];
        for (int lane = 0; lane < sinks.length; lane++) {
            sinks[lane] = Elements.get(problem.tensor(Slot.SINKS), 0, strip.head[lane], 0, 0);
        }
        return sinks;
    }

    private void put(Tensor tensor, Rows rows, int row, int column, float value) {
        long query = problem.sequence(rows.batch()).queryStart() + rows.query(row);
        Elements.put(tensor, rows.batch(), rows.head(row), query, column, value);
    }

    private static final class ForwardStrip extends Strip {
        Softmax softmax;

        ForwardStrip(Problem problem, Form form) {
            super(problem, form);
            softmax = new Softmax(form, problem.valueSize());
        }

        @Override
        void load(Rows rows) {
            super.load(rows);
            softmax.reset();
        }

        /** Gives its state away, and starts a new one. */
        Softmax handOver() {
            Softmax finished = softmax;
            softmax = new Softmax(form, problem.valueSize());
            return finished;
        }
    }
}
