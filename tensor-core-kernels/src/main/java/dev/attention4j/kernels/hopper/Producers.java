package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.Scalar;
import dev.attention4j.kernels.attention.Sequence;
import dev.attention4j.kernels.attention.TileWalk;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.PhaseBarrier;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.TensorMap;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The two warps that fill a block's rings. They alone find jobs and walk over tiles; the workers read their notes. */
final class Producers {
    private final Block block;
    private final Ptx ptx;
    private final Traffic traffic;
    private final Shape shape;

    Producers(Block block) {
        this.block = block;
        this.ptx = block.ptx();
        this.traffic = block.traffic();
        this.shape = block.shape();
    }

    /**
     * Takes jobs and loads their residents. The first round of jobs goes to the blocks in order and the second in reverse,
     * which pairs long jobs with short ones. The rest go to whoever is ready first.
     */
    void schedule() {
        Ring.Cursor slot = block.residents().cursor();
        I32 jobs = Scalar.GRID_BATCH.asInt(ptx).times(Scalar.GRID_HEADS.asInt(ptx)).times(Scalar.GRID_TILES.asInt(ptx));
        I32 dealt = ptx.blocks().times(2);
        I32 number = ptx.block();
        ptx.loop(() -> number.lt(jobs), () -> {
            Job job = job(Grid.place(number));
            I32 length = traffic.ownsKeys() ? job.sequence().keyLength() : job.sequence().queryLength();
            ptx.when(job.start().lt(length), () -> {
                slot.claim(job.note());
                fill(slot, traffic.residentBoxes(), job);
            });
            ptx.either(number.lt(ptx.blocks()), () -> number.set(dealt.minus(1).minus(number)), () -> {
                // Drawing no sooner than the job can be loaded leaves it to a block that is further on.
                slot.claim();
                I32 lastTicket = jobs.minus(ptx.blocks()).minus(1);
                number.set(dealt.plus(Operand.TICKETS.address(ptx).drawTicket(lastTicket)));
            });
        });
        slot.claim(Job.noMore(ptx));
        slot.expect(0);
    }

    /** Loads the tiles that each job sees. A step waits until the next is known, so that its note can say it is the last. */
    void feed() {
        Ring.Cursor jobs = block.residents().cursor();
        List<Ring.Cursor> slots = block.feeds().stream().map(Ring::cursor).toList();
        Supplier<Pred> awaitJob = () -> {
            jobs.awaitFull();
            return Job.isIn(jobs);
        };
        ptx.loop(awaitJob, () -> {
            Job job = Job.in(jobs, block.variant());
            jobs.release();
            Step waiting = Step.none(ptx);
            forEachStep(job, step -> {
                ptx.when(waiting.exists(), () -> send(slots, job.sequence(), waiting));
                waiting.set(step);
            });
            send(slots, job.sequence(), waiting.asLast());
        });
    }

    /** The longest jobs come first: under a causal mask, those of the first keys and of the last queries. */
    private Job job(Grid.Place place) {
        I32 tile = traffic.ownsKeys() ? place.tile() : Grid.reversed(place.tile());
        return new Job(Sequence.load(block.variant(), place.batch()), place.head(), tile.times(shape.rows()));
    }

    private void forEachStep(Job job, Consumer<Step> action) {
        if (traffic.ownsKeys()) {
            var tiles = new Tiles(shape.columns(), shape.rows(), 0, 0);
            I32 group = Scalar.GROUP.asInt(ptx);
            ptx.loop(job.head().times(group), job.head().plus(1).times(group), 1, head ->
                    walk(TileWalk.overQueries(job.sequence(), head, job.start(), tiles), head, action));
        } else {
            QueryTile queries = job.queries(shape);
            walk(TileWalk.overKeys(queries, shape.columns()), queries.keyHead(), action);
        }
    }

    private void walk(TileWalk walk, I32 head, Consumer<Step> action) {
        ptx.repeat(() -> {
            TileWalk.Step step = walk.next();
            ptx.when(step.exists(), () -> action.accept(Step.of(walk, step, head)));
            return step.exists();
        });
    }

    private void send(List<Ring.Cursor> slots, Sequence sequence, Step step) {
        for (int feed = 0; feed < slots.size(); feed++) {
            slots.get(feed).claim(feed == 0 ? step.note() : new I32[0]);
            fill(slots.get(feed), traffic.boxes(traffic.feeds().get(feed)), new Job(sequence, step.head(), step.start()));
        }
    }

    /** Starts to load a slot that is claimed, and moves on. */
    private void fill(Ring.Cursor slot, List<Box> boxes, Job rows) {
        PhaseBarrier full = slot.expect(Box.bytes(boxes));
        Shared target = slot.buffer();
        for (Box box : boxes) {
            TensorMap map = traffic.map(ptx, box);
            for (int column = 0; column < box.columns(); column += box.width()) {
                map.load(target, full, box.corner(rows.sequence(), rows.head(), rows.start(), column));
                target = target.plus(box.rows() * box.width() * 2);
            }
        }
        slot.advance();
    }
}
