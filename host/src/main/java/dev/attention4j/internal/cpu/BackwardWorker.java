package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Gradient;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One thread's part in computing some of dq, dk and dv, or dbias, or the tables' gradient. Every sum that it makes is its own. */
final class BackwardWorker {
    private final CpuCall job;
    private final Problem problem;
    private final boolean wantsQ;
    private final StripPool<BackwardStrip> strips;
    private final TileWalk<BackwardStrip> tiles;
    private final Scorer scorer;
    private final float[] unusedSums = new float[KERNELS.line()];
    private final Optional<StripStage> dqStage;
    private final Optional<KeySums> dk;
    private final Optional<KeySums> dv;
    private final Lines ds;
    private Optional<BiasSums> dbias = Optional.empty();
    private Optional<TableSums> dtables = Optional.empty();

    /** Makes a worker whose tasks own at most {@code mostKeys} keys of dk and dv. */
    BackwardWorker(CpuCall job, Set<Gradient> wanted, int mostKeys) {
        this.job = job;
        problem = job.problem();
        wantsQ = wanted.contains(Gradient.Q);
        var upstream = new Upstream(job);
        var transposer = new Transposer();
        strips = new StripPool<>(job, form -> new BackwardStrip(job, form, upstream, transposer));
        tiles = new TileWalk<>(job, problem.keyType(), this::differentiate);
        scorer = new Scorer(job, derivatives(wanted));
        ds = Lines.allocate(job.tileKeys);
        dqStage = wantsQ ? Optional.of(new StripStage(job.headSize)) : Optional.empty();
        dk = Optional.of(Gradient.K).filter(wanted::contains).map(k -> new KeySums(job, k, mostKeys));
        dv = Optional.of(Gradient.V).filter(wanted::contains).map(v -> new KeySums(job, v, mostKeys));
    }

    /** Writes dk and dv for some keys of one head, and dq for all its rows if these are all the keys. */
    void sweepKeys(int batch, int keyHead, Range keys) {
        dk.ifPresent(sums -> sums.start(keys));
        dv.ifPresent(sums -> sums.start(keys));
        var group = new Rows();
        group.selectGroup(problem, batch, keyHead);
        sweepBlocks(group, keys);
        dk.ifPresent(sums -> sums.store(batch, keyHead));
        dv.ifPresent(sums -> sums.store(batch, keyHead));
    }

    /** Adds what some of one head's rows give to a part of dbias. */
    void sweepBias(Rows rows, BiasSums sums) {
        dbias = Optional.of(sums);
        sweepBlocks(rows, sums.keys());
    }

    /** Adds what a block of rows gives to the tables' gradient. */
    void sweepTables(Rows block, TableSums sums) {
        dtables = Optional.of(sums);
        sweepBlock(block, Range.ALL);
    }

    /** Takes a block of rows past some keys, and writes its dq if that is wanted. */
    void sweepBlock(Rows block, Range keys) {
        if (!wantsQ && !tiles.seesAny(block, keys.from(), keys.to())) {
            return;
        }
        List<BackwardStrip> loaded = strips.load(block);
        tiles.forEach(block, loaded, keys.from(), keys.to());
        if (wantsQ) {
            for (BackwardStrip strip : loaded) {
                strip.form.scale(strip.dq, strip.scale);
                dqStage.orElseThrow().store(strip, strip.dq, job.tensor(Slot.DQ));
            }
        }
    }

    private static Scorer.Derivatives derivatives(Set<Gradient> wanted) {
        if (wanted.contains(Gradient.TABLES)) {
            return Scorer.Derivatives.BY_TABLES;
        }
        return wanted.contains(Gradient.BIAS) ? Scorer.Derivatives.BY_BIAS : Scorer.Derivatives.BY_SCORE;
    }

    private void sweepBlocks(Rows rows, Range keys) {
        var block = new Rows();
        for (long n = 0; n < rows.blocks(job.tiling().blockM()); n++) {
            block.selectBlock(rows, n, job.tiling().blockM());
            sweepBlock(block, keys);
        }
    }

    private void differentiate(BackwardStrip strip, Tile tile) {
        Lines p = scorer.score(strip, tile);
        KERNELS.exponentiate(p, strip.shift, unusedSums);
        if (wantsQ || dk.isPresent() || dbias.isPresent() || dtables.isPresent()) {
            ds.reshape(p.keys(), p.width());
            strip.form.multiply(strip.dout, tile.v(), ds);
            scorer.drop(strip, tile, ds);
            KERNELS.softmaxGradient(ds, p.values(), strip.delta);
            if (dtables.isPresent()) {
                scorer.backPropagate(strip, ds, dtables.get());
                return;
            }
            scorer.backPropagate(ds);
            dbias.ifPresent(sums -> sums.add(strip, tile, ds));
            if (wantsQ) {
                strip.form.accumulate(ds, tile.k(), strip.dq);
            }
            dk.ifPresent(sums -> sums.add(tile, ds, strip.qByRow()));
        }
        if (dv.isPresent()) {
            scorer.drop(strip, tile, p);
            dv.get().add(tile, p, strip.doutByRow());
        }
    }
}
