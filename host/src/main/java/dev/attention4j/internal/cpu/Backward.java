package dev.attention4j.internal.cpu;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Divides backward into tasks so that every element of a gradient has one owner, which sums it in one order.
 *
 * <p>With enough heads for the threads, a task is a whole key head, and makes five matrix products for each tile. With
 * fewer, one pass over blocks of rows makes dq, and another over ranges of keys makes dk and dv: seven products, on all
 * the cores. The two schedules give the same bits.
 */
final class Backward {
    /** The most floats of dk and dv together that a worker sums at once: 16 MB. */
    static final int MOST_KEY_SUMS = 1 << 22;

    private static final int TASKS_PER_THREAD = 4;

    private final CpuCall job;
    private final Problem problem;
    private final int blockM;

    /** The keys in a tile, but no more than there are. */
    private final int blockN;

    private Backward(CpuCall job) {
        this.job = job;
        problem = job.problem();
        blockM = job.tiling().blockM();
        blockN = Math.clamp(problem.longestKey(), 1, job.tiling().blockN());
    }

    static void run(CpuCall job, Set<Gradient> wanted) {
        var backward = new Backward(job);
        Set<Gradient> ofKeys = EnumSet.of(Gradient.K, Gradient.V);
        ofKeys.retainAll(wanted);
        if (wanted.contains(Gradient.Q) && !ofKeys.isEmpty() && backward.suitsOnePass()) {
            ofKeys.add(Gradient.Q);
            backward.byKeys(ofKeys, (int) job.problem().longestKey());
        } else {
            if (wanted.contains(Gradient.Q)) {
                backward.byRows();
            }
            if (!ofKeys.isEmpty()) {
                backward.byKeys(ofKeys, backward.keysPerTask());
            }
        }
        if (wanted.contains(Gradient.BIAS)) {
            backward.bias();
        }
        if (wanted.contains(Gradient.SINKS)) {
            backward.sinks();
        }
        if (wanted.contains(Gradient.TABLES)) {
            backward.tables();
        }
    }

    private long keyHeads() {
        return (long) problem.batch() * problem.keyHeads();
    }

    private int mostKeys() {
        return Math.max(1, MOST_KEY_SUMS / Tilings.rowFloats(problem) / blockN) * blockN;
    }

    /** Compares five products in rounds of whole heads, as long as the longest, with seven that are evenly spread. */
    private boolean suitsOnePass() {
        double total = 0;
        double longest = 0;
        for (var sequence : problem.sequences()) {
            double scores = (double) sequence.queryLength() * (double) sequence.keyLength();
            total += scores * problem.keyHeads();
            longest = Math.max(longest, scores);
        }
        double share = total / job.tiling().threads();
        return problem.longestKey() <= mostKeys() && 5 * Math.ceil(share / Math.max(1, longest)) * longest <= 7 * share;
    }

    private int keysPerTask() {
        long ranges = Math.ceilDiv((long) TASKS_PER_THREAD * job.tiling().threads(), keyHeads());
        long tiles = Math.ceilDiv(problem.longestKey(), ranges * blockN);
        return Math.clamp(tiles * blockN, blockN, mostKeys());
    }

    private void byRows() {
        var blocks = new Blocks();
        blocks.number(problem, blockM);
        job.run(blocks.count(), () -> {
            var worker = new BackwardWorker(job, Set.of(Gradient.Q), 0);
            var block = new Rows();
            return task -> {
                blocks.find(problem, task, block);
                worker.sweepBlock(block, Range.ALL);
            };
        });
    }

    private void byKeys(Set<Gradient> wanted, int keysPerTask) {
        long ranges = Math.max(1, Math.ceilDiv(problem.longestKey(), Math.max(1, keysPerTask)));
        job.run(keyHeads() * ranges, () -> {
            var worker = new BackwardWorker(job, wanted, keysPerTask);
            return task -> {
                int batch = (int) (task / ranges / problem.keyHeads());
                long from = task % ranges * keysPerTask;
                Range keys = new Range(from, from + keysPerTask)
                        .within(problem.sequence(batch).keyLength());
                worker.sweepKeys(batch, (int) (task / ranges % problem.keyHeads()), keys);
            };
        });
    }

    private void bias() {
        Tensor dbias = job.tensor(Slot.DBIAS);
        job.run(BiasSums.parts(dbias, blockM), () -> {
            var worker = new BackwardWorker(job, Set.of(Gradient.BIAS), 0);
            return task -> sumBias(worker, new BiasSums(dbias, blockM, task));
        });
    }

    private void sumBias(BackwardWorker worker, BiasSums sums) {
        var rows = new Rows();
        Range batches = sums.batches().within(problem.batch());
        Range heads = sums.heads().within(problem.heads());
        for (int batch = (int) batches.from(); batch < batches.to(); batch++) {
            Range queries = sums.queries().within(problem.sequence(batch).queryLength());
            for (int head = (int) heads.from(); head < heads.to(); head++) {
                rows.selectQueries(batch, head, queries.from(), queries.length());
                worker.sweepBias(rows, sums);
            }
        }
        sums.store();
    }

    private void tables() {
        Tensor dtables = job.tensor(Slot.DTABLES);
        var blocks = new Blocks();
        blocks.number(problem, TableSums.BLOCK_M);
        List<TableSums> parts = Stream.generate(() -> new TableSums((int) dtables.size(3)))
                .limit(TableSums.parts(problem))
                .toList();
        job.run(parts.size(), () -> {
            var worker = new BackwardWorker(job, Set.of(Gradient.TABLES), 0);
            var block = new Rows();
            return part -> {
                for (long number = part; number < blocks.count(); number += parts.size()) {
                    blocks.find(problem, number, block);
                    worker.sweepTables(block, parts.get((int) part));
                }
            };
        });
        TableSums.store(parts, dtables);
    }

    /** A sink is a score with no value, so each row gives it {@code -weight · delta}. One of +∞ gets nothing. */
    private void sinks() {
        job.run(problem.heads(), () -> {
            var upstream = new Upstream(job);
            var rows = new Rows();
            return head -> {
                float sink = Elements.get(problem.tensor(Slot.SINKS), 0, head, 0, 0);
                double gradient = 0;
                for (int batch = 0; batch < problem.batch() && sink != Float.POSITIVE_INFINITY; batch++) {
                    for (long query = 0; query < problem.sequence(batch).queryLength(); query++) {
                        rows.selectQueries(batch, (int) head, query, 1);
                        Upstream.Row row = upstream.read(rows, 0);
                        gradient -= Math.exp(sink - row.shift()) * row.inverseSum() * row.delta();
                    }
                }
                Elements.put(job.tensor(Slot.DSINKS), 0, head, 0, 0, (float) gradient);
            };
        });
    }
}
