package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.QueryTile;
import dev.attention4j.kernels.attention.TileIterator;
import dev.attention4j.kernels.attention.Tiles;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.PhaseBarrier;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.TensorMap;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** The warps that fill a block's rings. They alone find jobs and walk over tiles; the workers read their notes. */
final class Producers {
    /** The next job is drawn this many steps before the end: in time to load it, but late enough to balance the work. */
    private static final int NOTICE = 3;

    private final ThreadBlock block;
    private final Ptx ptx;
    private final Traffic traffic;
    private final TileShape shape;

    Producers(ThreadBlock block) {
        this.block = block;
        this.ptx = block.ptx();
        this.traffic = block.traffic();
        this.shape = block.shape();
    }

    /** The producers that read each job from the ring of residents. */
    static int readers(Traffic traffic) {
        return traffic.ownsKeys() ? 2 : 1;
    }

    void run() {
        ptx.when(ptx.warp().eq(0), this::schedule);
        ptx.when(ptx.warp().eq(1), this::feedTiles);
        if (traffic.ownsKeys()) {
            ptx.when(ptx.warp().eq(2), this::feedStatistics);
        }
    }

    /** Takes jobs and loads their residents. A block's first job has its own number, and it draws the others. */
    private void schedule() {
        Ring.Cursor slot = block.residents().cursor();
        var numbering = new Numbering(ptx, traffic);
        I32 jobs = numbering.count();
        I32 number = ptx.block();
        ptx.loop(() -> number.lt(jobs), () -> {
            WorkTile job = numbering.job(number);
            ptx.when(numbering.exists(job), () -> {
                if (block.residents().slots() == 1) {
                    prefetch(traffic.residentBoxes(), job);
                }
                slot.claim();
                slot.leaveNote(job.note());
                fill(slot, traffic.residentBoxes(), job, ptx.of(0));
                prefetch(traffic.prefetchedBoxes(), job);
                NamedBarriers.JOB_ENDING.in(ptx).sync();
            });
            // Each job ends with one draw, so the last draw resets the counter.
            Global counter = Operand.TICKETS.address(ptx).plus(traffic.counter() * Integer.BYTES);
            number.set(ptx.blocks().plus(counter.drawTicket(jobs.minus(1))));
        });
        slot.claim();
        slot.leaveNote(WorkTile.noMore(ptx));
        slot.expect(0);
    }

    private void feedTiles() {
        List<Ring.Cursor> slots = block.feeds().stream()
                .limit(traffic.feeds().size())
                .map(Ring::cursor)
                .toList();
        forEachJob(job -> {
            I32 warned = ptx.of(0);
            forEachStep(job, (step, nearEnd) -> {
                ptx.when(nearEnd.and(warned.eq(0)), () -> {
                    NamedBarriers.JOB_ENDING.in(ptx).arrive();
                    warned.set(ptx.of(1));
                });
                for (int feed = 0; feed < slots.size(); feed++) {
                    slots.get(feed).claim();
                    if (feed == 0) {
                        slots.getFirst().leaveNote(step.note());
                    }
                    feed(slots.get(feed), traffic.feeds().get(feed), job, step);
                }
            });
        });
    }

    /** The rows of a tile of the bias are queries, whether these stay or pass by. */
    private void feed(Ring.Cursor slot, Traffic.Feed feed, WorkTile job, PipelineStep step) {
        var passing = new WorkTile(job.sequence(), step.head(), step.start(), job.part());
        if (!feed.equals(Traffic.BIAS)) {
            fill(slot, traffic.boxes(feed), passing, ptx.of(0));
        } else if (traffic.ownsKeys()) {
            fill(slot, traffic.boxes(feed), passing, job.start());
        } else {
            fill(slot, traffic.boxes(feed), job, step.start());
        }
    }

    private void feedStatistics() {
        ColumnStatistics statistics = block.statistics();
        forEachJob(job -> forEachStep(job, (step, _) -> statistics.write(job.sequence(), step)));
    }

    private void forEachJob(Consumer<WorkTile> action) {
        Ring.Cursor jobs = block.residents().cursor();
        ptx.loop(() -> WorkTile.await(jobs), () -> {
            WorkTile job = WorkTile.in(jobs, block.variant());
            jobs.release();
            action.accept(job);
        });
    }

    /** Gives each step, and whether it is near the end. A step waits until the next is known, to tell if it is the last. */
    private void forEachStep(WorkTile job, BiConsumer<PipelineStep, Pred> action) {
        PipelineStep waiting = PipelineStep.none(ptx);
        BiConsumer<PipelineStep, Pred> delayed = (step, nearEnd) -> {
            ptx.when(waiting.exists(), () -> action.accept(waiting, nearEnd));
            waiting.set(step);
        };
        if (traffic.ownsKeys()) {
            var tiles = new Tiles(shape.columns(), shape.rows(), 0, 0);
            I32 end = job.parts().head(job.head(), 1);
            ptx.loop(
                    job.parts().head(job.head(), 0),
                    end,
                    1,
                    head -> walk(
                            job.parts().narrow(TileIterator.overQueries(job.sequence(), head, job.start(), tiles)),
                            head,
                            (step, nearEnd) -> delayed.accept(
                                    step, nearEnd.and(head.plus(1).eq(end)))));
        } else {
            QueryTile queries = job.queries(shape);
            walk(job.parts().narrow(TileIterator.overKeys(queries, shape.columns())), queries.keyHead(), delayed);
        }
        action.accept(waiting.asLast(), ptx.always());
    }

    private void walk(TileIterator walk, I32 head, BiConsumer<PipelineStep, Pred> action) {
        walk.walkAlone();
        ptx.repeat(() -> {
            TileIterator.Step step = walk.next();
            ptx.when(
                    step.exists(),
                    () -> action.accept(
                            PipelineStep.of(walk, step, head),
                            walk.remaining(step).lt(NOTICE * shape.columns())));
            return step.exists();
        });
    }

    private void prefetch(List<Box> boxes, WorkTile rows) {
        boxes.forEach(box -> box.forEachCopy(
                ptx.sharedMemory(),
                rows,
                ptx.of(0),
                ptx.of(0),
                (_, corner) -> traffic.map(ptx, box).prefetch(corner)));
    }

    /** Starts to load a slot that is claimed, and moves on. */
    private void fill(Ring.Cursor slot, List<Box> boxes, WorkTile rows, I32 firstColumn) {
        PhaseBarrier full = slot.expect(Box.bytes(boxes));
        for (Box box : boxes) {
            TensorMap map = traffic.map(ptx, box);
            Shared tile = Box.tile(slot.buffer(), boxes, box.operand()).origin();
            for (int down = 0; down < box.rows(); down += box.run()) {
                box.forEachCopy(
                        tile, rows, ptx.of(down), firstColumn, (target, corner) -> map.load(target, full, corner));
            }
        }
        slot.advance();
    }
}
