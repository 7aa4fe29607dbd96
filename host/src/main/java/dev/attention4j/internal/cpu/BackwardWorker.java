package dev.attention4j.internal.cpu;

import static dev.attention4j.internal.cpu.KernelChoice.KERNELS;

import dev.attention4j.Gradient;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One thread's part in computing some of dq, dk, dv and dbias. Every sum that it makes is its own. */
final class BackwardWorker {
    private final CpuCall job;
    private final Problem problem;
    private final boolean wantsQ;
    private final StripPool<BackwardStrip> strips;
    private final TileWalk tiles;
    private final Scorer scorer;
    private final float[] unusedSums = new float[KERNELS.line()];
    private final Optional<StripStage> dqStage;
    private final Optional<KeySums> dk;
    private final Optional<KeySums> dv;
    private Lines ds;
    private Optional<BiasSums> dbias = Optional.empty();

    /** Makes a worker whose tasks own at most {@code mostKeys} keys of dk and dv. */
    BackwardWorker(CpuCall job, Set<Gradient> wanted, int mostKeys) {
        this.job = job;
        problem = job.problem();
        wantsQ = wanted.contains(Gradient.Q);
        var upstream = new Upstream(job);
        var transposer = new Transposer();
        strips = new StripPool<>(problem, form -> new BackwardStrip(problem, form, upstream, transposer));
        tiles = new TileWalk(problem, job.blockN());
        scorer = new Scorer(problem, job.blockN());
        ds = Lines.allocate(job.blockN());
        dqStage = wantsQ ? Optional.of(new StripStage(problem, job.output(Slot.DQ))) : Optional.empty();
        dk = Optional.of(Gradient.K).filter(wanted::contains).map(k -> new KeySums(job, k, mostKeys));
        dv = Optional.of(Gradient.V).filter(wanted::contains).map(v -> new KeySums(job, v, mostKeys));
    }

    /** Writes dk and dv for some keys of one head, and dq for all its rows if these are all the keys. */
    void sweepKeys(int batch, int keyHead, Range keys) {
        dk.ifPresent(sums -> sums.start(keys));
        dv.ifPresent(sums -> sums.start(keys));
        Rows group = Rows.ofGroup(problem, batch, keyHead);
        for (long n = 0; n < group.blocks(job.tiling().blockM()); n++) {
            sweepBlock(group.block(n, job.tiling().blockM()), keys);
        }
        dk.ifPresent(sums -> sums.store(batch, keyHead));
        dv.ifPresent(sums -> sums.store(batch, keyHead));
    }

    /** Adds what a block of one head's rows gives to a part of dbias. */
    void sweepBias(Rows block, BiasSums sums) {
        dbias = Optional.of(sums);
        sweepBlock(block, sums.keys());
    }

    /** Takes a block of rows past some keys, and writes its dq if that is wanted. */
    void sweepBlock(Rows block, Range keys) {
        if (!wantsQ && tiles.seenBy(block, keys).isEmpty()) {
            return;
        }
        List<BackwardStrip> loaded = strips.load(block);
        tiles.forEach(block, loaded, keys, this::differentiate);
        if (wantsQ) {
            for (BackwardStrip strip : loaded) {
                strip.form.scale(strip.dq, strip.scale);
                dqStage.orElseThrow().store(strip, strip.dq);
            }
        }
    }

    private void differentiate(BackwardStrip strip, Tile tile) {
        Lines p = scorer.score(strip, tile);
        KERNELS.exponentiate(p, strip.shift, unusedSums);
        if (wantsQ || dk.isPresent() || dbias.isPresent()) {
            ds = ds.reshaped(p.keys(), p.width());
            strip.form.multiply(strip.dout, tile.v(), ds);
            scorer.drop(strip, tile, ds);
            KERNELS.softmaxGradient(ds, p.values(), strip.delta);
            dbias.ifPresent(sums -> sums.add(strip, tile.keys(), ds));
            scorer.backPropagate(ds);
            if (wantsQ) {
                strip.form.accumulate(ds, tile.k(), strip.dq);
            }
            dk.ifPresent(sums -> sums.add(tile.keys(), ds, strip.qByRow()));
        }
        if (dv.isPresent()) {
            scorer.drop(strip, tile, p);
            dv.get().add(tile.keys(), p, strip.doutByRow());
        }
    }
}
