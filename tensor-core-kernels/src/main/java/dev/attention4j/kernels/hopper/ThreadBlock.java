package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Kernel;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.PtxTarget;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.ptx.Warpgroup;
import java.util.List;
import java.util.function.Function;

/**
 * The division of labour in a block, which stays on its multiprocessor until the {@link Grid} has no more jobs. The first
 * warpgroup holds the {@link Producers} and gives its registers to the others, each of which is a {@link Worker}.
 *
 * @param feeds the other rings of the traffic
 */
record ThreadBlock(Ptx ptx, Traffic traffic, Ring residents, List<Ring> feeds) {
    static Kernel build(String name, Traffic traffic, Function<ThreadBlock, Worker> worker) {
        var ptx = new Ptx(name, traffic.shape().threads() / Ptx.WARP, PtxTarget.SM_90A);
        List<Ring> rings = traffic.rings(ptx.sharedMemory());
        new ThreadBlock(ptx, traffic, rings.getFirst(), rings.subList(1, rings.size())).run(worker);
        return ptx.finish(traffic.parameterBytes(), traffic.sharedBytes(), 1);
    }

    Variant variant() {
        return traffic.variant();
    }

    TileShape shape() {
        return traffic.shape();
    }

    /** A new cursor in the ring of one of the traffic's feeds. */
    Ring.Cursor cursor(int feed) {
        return feeds.get(feed).cursor();
    }

    ColumnStatistics statistics() {
        return new ColumnStatistics(
                variant(), shape().columns(), feeds.getLast().cursor());
    }

    private void run(Function<ThreadBlock, Worker> worker) {
        ptx.when(ptx.warp().eq(0), () -> {
            residents.initialize(shape().workerWarps() + Producers.readers(traffic));
            feeds.forEach(ring -> ring.initialize(shape().workerWarps()));
            if (traffic.hasOnes()) {
                Ones.fill(feeds.getLast(), variant(), shape().columns());
            }
            TensorMap.publishWrites(ptx);
        });
        ptx.barrier();
        Registers registers = Registers.of(variant(), shape());
        var group = new Warpgroup(ptx);
        ptx.either(
                ptx.warp().lt(Warpgroup.WARPS),
                () -> {
                    group.shrinkTo(registers.producer());
                    new Producers(this).run();
                },
                () -> {
                    group.growTo(registers.worker());
                    worker.apply(this).run();
                });
    }
}
