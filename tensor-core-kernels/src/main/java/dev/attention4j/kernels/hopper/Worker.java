package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.ScorePipeline;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.ptx.Warpgroup;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.SharedTile;
import dev.attention4j.kernels.tile.Strips;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A warpgroup that computes. Each step of a job has three parts: products that give the tile's scores, work on those
 * scores, and products that add to the job's sums. One turn at the tensor cores holds the sums of a step and the scores
 * of the next, even if that belongs to the next job.
 */
abstract class Worker {
    /** A first turn has only scores, and a last one only sums. */
    enum Turn {
        FIRST,
        MIDDLE,
        LAST;

        void ifSums(Runnable action) {
            if (this != FIRST) {
                action.run();
            }
        }

        void ifScores(Runnable action) {
            if (this != LAST) {
                action.run();
            }
        }
    }

    /** The work on one job between the turns. */
    interface Task {
        /** Turns the scores of the current step into the left factors of its sums. Products run, unless it is the first. */
        void processScores(boolean first);

        /** In place of {@link #processScores}, for a step that does not exist. */
        void skip();

        /** Returns the finished sums, in the order of the traffic's results. The job is read anew, to spare registers. */
        List<Accumulator> finish(WorkTile job);
    }

    final Ptx ptx;
    final Variant variant;
    final TileShape shape;
    final WgmmaProducts products;
    final Strips strip;

    /** The step whose scores were started last. */
    final PipelineStep step;

    private final ThreadBlock block;
    private final List<Resident> residents = new ArrayList<>();

    private final Optional<BiasFeed> bias;

    /** At the job whose scores were started last. */
    private final Ring.Cursor newest;

    /** At the job whose slot is to be released next. */
    private final Ring.Cursor oldest;

    Worker(ThreadBlock block) {
        this.block = block;
        this.ptx = block.ptx();
        this.variant = block.variant();
        this.shape = block.shape();
        this.products = new WgmmaProducts(ptx, variant.type(), shape);
        this.strip = new Strips(ptx.warp().minus(Warpgroup.WARPS).times(Fragment.SIZE), 1, Fragment.SIZE);
        this.step = PipelineStep.none(ptx);
        this.bias =
                variant.has(Variant.Feature.TILED_BIAS) ? Optional.of(new BiasFeed(block, strip)) : Optional.empty();
        this.newest = block.residents().cursor();
        this.oldest = block.residents().cursor();
    }

    /** Clears the sums for a job. */
    abstract Task begin(WorkTile job);

    /** Starts the products of a turn. */
    abstract void takeTurn(Turn turn);

    final void run() {
        products.inTurns(block.residents().slots() > 1 ? this::overlapJobs : this::separateJobs);
    }

    final Resident resident(Operand operand, boolean inRegisters) {
        Optional<Rounded> held =
                inRegisters ? Optional.of(new Rounded(ptx, variant.columns(operand))) : Optional.empty();
        var resident = new Resident(
                products, () -> Box.tile(newest.buffer(), block.traffic().residentBoxes(), operand), held);
        residents.add(resident);
        return resident;
    }

    /** Waits for a slot of the first feed, and makes its step the current one. */
    final void awaitStep(Ring.Cursor slot) {
        slot.awaitFull();
        step.set(PipelineStep.in(slot));
    }

    /** Returns the pipeline for the current step's scores. It is asked for once, and best before they are awaited. */
    final ScorePipeline pipeline(SequenceInfo sequence) {
        return new ScorePipeline(sequence, bias.map(BiasFeed::take));
    }

    /** A tile in the slot of a feed. */
    final SharedTile tile(Ring.Cursor slot, Operand operand) {
        return block.traffic().tile(slot, operand);
    }

    /** The job to whose sums the current turn adds. */
    final WorkTile jobOfSums() {
        return WorkTile.in(oldest, variant);
    }

    final SharedTile residentOfSums(Operand operand) {
        return Box.tile(oldest.buffer(), block.traffic().residentBoxes(), operand);
    }

    /** The tile by way of which a result leaves. */
    final SharedTile resultTile(Operand operand) {
        return Box.tile(oldest.buffer(), block.traffic().resultBoxes(), operand);
    }

    final void clear(Accumulator sums) {
        sums.update((_, _, _) -> ptx.of(0f));
    }

    /** With two slots of residents, a job's first scores share a turn with the last sums of the job before. */
    private void overlapJobs() {
        ptx.when(WorkTile.await(newest), () -> {
            open(Turn.FIRST);
            I32 storing = ptx.of(0);
            ptx.forever(leave -> {
                Task task = takeSteps(() -> ptx.when(storing.ne(0), this::releaseJob));
                newest.advance();
                ptx.when(WorkTile.await(newest).not(), () -> {
                    multiply(Turn.LAST);
                    store(task);
                    leave.run();
                });
                open(Turn.MIDDLE);
                store(task);
                storing.set(ptx.of(1));
            });
            releaseJob();
        });
    }

    private void separateJobs() {
        ptx.loop(() -> WorkTile.await(newest), () -> {
            open(Turn.FIRST);
            Task task = takeSteps(() -> {});
            multiply(Turn.LAST);
            store(task);
            releaseJob();
            newest.advance();
        });
    }

    /** From a job's first scores up to the turn with its last sums. */
    private Task takeSteps(Runnable afterFirst) {
        Task task = begin(WorkTile.in(newest, variant));
        ptx.either(step.exists(), () -> task.processScores(true), () -> {
            task.skip();
            bias.ifPresent(BiasFeed::skip);
        });
        afterFirst.run();
        ptx.loop(step::hasSuccessor, () -> {
            takeTurn(Turn.MIDDLE);
            task.processScores(false);
            products.awaitAll();
        });
        return task;
    }

    private void open(Turn turn) {
        residents.forEach(resident -> resident.adopt(strip));
        multiply(turn);
    }

    private void multiply(Turn turn) {
        takeTurn(turn);
        products.awaitAll();
    }

    /** Each warp writes its results over its own rows of the residents, and has the copy engine take them from there. */
    private void store(Task task) {
        WorkTile job = jobOfSums();
        List<Accumulator> sums = task.finish(job);
        List<Box> results = block.traffic().resultBoxes();
        for (int n = 0; n < sums.size(); n++) {
            Box box = results.get(n);
            if (variant.has(Variant.Feature.PARTS)) {
                job.parts()
                        .rows(box.operand(), job.sequence(), job.head(), job.start())
                        .store(sums.get(n), box.columns());
                continue;
            }
            SharedTile tile = resultTile(box.operand());
            tile.writeFragments(sums.get(n).rounded(variant.type()), strip);
            TensorMap.publishWrites(ptx);
            box.forEachCopy(
                    tile.origin(), job, strip.top(), ptx.of(0), block.traffic().map(ptx, box)::store);
        }
        TensorMap.commitStores(ptx);
    }

    private void releaseJob() {
        TensorMap.awaitStores(ptx);
        oldest.release();
    }
}
