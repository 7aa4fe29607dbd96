package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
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
 * @param concurrent whether it runs beside the kernel before it, whose results it does not need
 */
record ThreadBlock(Ptx ptx, Traffic traffic, Ring residents, List<Ring> feeds, boolean concurrent) {
    static Kernel build(String name, Traffic traffic, Function<ThreadBlock, Worker> worker) {
        return build(name, traffic, false, worker);
    }

    static Kernel build(String name, Traffic traffic, boolean concurrent, Function<ThreadBlock, Worker> worker) {
        var ptx = new Ptx(name, traffic.shape().threads() / Ptx.WARP, PtxTarget.SM_90A);
        List<Ring> rings = traffic.rings(ptx.sharedMemory());
        new ThreadBlock(ptx, traffic, rings.getFirst(), rings.subList(1, rings.size()), concurrent).run(worker);
        return ptx.finish(traffic.parameterBytes(), traffic.sharedBytes(), 1);
    }

    Variant variant() {
        return traffic.variant();
    }

    TileShape shape() {
        return traffic.shape();
    }

    /** A new cursor in the ring that feeds an operand. */
    Ring.Cursor cursor(Operand operand) {
        return feeds.get(traffic.feedOf(operand)).cursor();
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
        ptx.when(
                ptx.warp().eq(1),
                () -> traffic.boxes().forEach(box -> traffic.map(ptx, box).prefetchItself()));
        if (concurrent) {
            ptx.admitNextKernel();
            ptx.when(ptx.warp().eq(2), ptx::fenceDeviceMemory);
        } else if (variant().has(Variant.Feature.CHAINED)) {
            ptx.joinChain();
        }
        ptx.barrier();
        Registers registers = Registers.of(variant(), shape());
        var group = new Warpgroup(ptx);
        ptx.either(
                ptx.warp().lt(Warpgroup.WARPS),
                () -> {
                    group.shrinkTo(registers.producer());
                    new Producers(this).run();
                    if (concurrent) {
                        // The other blocks leave their multiprocessors to the next kernel.
                        ptx.when(ptx.block().eq(0), ptx::awaitPreviousKernel);
                    }
                },
                () -> {
                    group.growTo(registers.worker());
                    worker.apply(this).run();
                });
    }
}
