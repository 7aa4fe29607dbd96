package dev.attention4j.kernels.ptx;

/**
 * Hopper's {@code mbarrier}, eight bytes of shared memory. A phase ends once the set number of warps has arrived and all
 * announced bytes have landed; the next begins at once. Every method stands for the whole warp. Each lane arrives for
 * itself: where one does so for all, compute-sanitizer takes the others' accesses for races.
 */
public record PhaseBarrier(Shared address) {
    public static final int BYTES = 8;

    /** One warp does this, and then {@link TensorMap#publishWrites}, before a barrier of the whole block. */
    public void initialize(int warps) {
        Elected.emit(ptx(), "mbarrier.init.shared::cta.b64", address, warps * Ptx.WARP);
    }

    public void arrive() {
        ptx().emit("mbarrier.arrive.shared::cta.b64", "_", address);
    }

    /** Arrives, and announces the bytes, a multiple of 32, of the bulk copies that will follow. */
    public void arriveExpecting(int bytes) {
        ptx().emit("mbarrier.arrive.expect_tx.shared::cta.b64", "_", address, bytes / Ptx.WARP);
    }

    /** Waits for the end of the phase with this parity. On a new barrier, a phase of parity 1 has just ended. */
    public void await(I32 parity) {
        ptx().repeat(() -> ptx().pred("mbarrier.try_wait.parity.shared::cta.b64", address, parity)
                .not());
    }

    private Ptx ptx() {
        return address.base().ptx;
    }
}
