package dev.attention4j.kernels.ptx;

/**
 * What Hopper's copy engine knows of a tensor: its address, sizes and strides, and the box that one copy moves. The host
 * encodes it into the block of parameters. What lies outside the sizes is loaded as zeros, and is not stored. Every
 * method stands for the whole warp.
 */
public record TensorMap(I64 address) {
    /** The size of a map, which is aligned to half of that. */
    public static final int BYTES = 128;

    public static TensorMap inParameters(Ptx ptx, int offset) {
        ptx.require(PtxTarget.SM_90A);
        return new TensorMap(
                ptx.i64("cvta.param.u64", ptx.i64("mov.u64", "parameters")).plus(offset));
    }

    /** Lets the copy engine and {@code wgmma} see what this warp has written to shared memory. */
    public static void publishWrites(Ptx ptx) {
        ptx.emit("fence.proxy.async.shared::cta");
    }

    /** Closes a group of the stores that this warp has started. */
    public static void commitStores(Ptx ptx) {
        ptx.emit("cp.async.bulk.commit_group");
    }

    /** Waits until all closed groups have read their shared memory. */
    public static void awaitStores(Ptx ptx) {
        ptx.emit("cp.async.bulk.wait_group.read", 0);
    }

    /** Needs no map: starts to add floats, at multiples of 16 bytes, to device memory, each atomically. It counts as a store. */
    public static void addFloats(Shared source, Global target, int bytes) {
        Elected.emit(
                target.base().ptx, "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32", target, source, bytes);
    }

    /** Starts to load the box at a corner, which is given innermost axis first. Its bytes count towards the barrier. */
    public void load(Shared target, PhaseBarrier barrier, I32... corner) {
        String opcode = copy(corner) + ".shared::cluster.global.mbarrier::complete_tx::bytes";
        Elected.emit(address.ptx, opcode, target, box(corner), barrier.address());
    }

    /** Starts to bring the map into the copy engine's cache, for which its first copy would wait. */
    public void prefetchItself() {
        Elected.emit(address.ptx, "prefetch.tensormap", "[" + address + "]");
    }

    /** Starts to bring the box at a corner into the L2 cache. */
    public void prefetch(I32... corner) {
        Elected.emit(address.ptx, "cp.async.bulk.prefetch.tensor." + corner.length + "d.L2.global", box(corner));
    }

    /** Starts to store the box at a corner. */
    public void store(Shared source, I32... corner) {
        Elected.emit(address.ptx, copy(corner) + ".global.shared::cta.bulk_group", box(corner), source);
    }

    private static String copy(I32[] corner) {
        return "cp.async.bulk.tensor." + corner.length + "d";
    }

    private String box(I32[] corner) {
        return "[" + address + ", " + Ptx.vector(corner) + "]";
    }
}
