package dev.attention4j.internal.cuda.sim;

import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.plan.NamedCard;

/** Descriptions of cards, from NVIDIA's data sheets. */
public final class Cards {
    public static final CudaDevice V100 = new CudaDevice(0, "Tesla V100", 70, 80, 96 << 10, 6 << 20, 16L << 30, 13_000);
    public static final CudaDevice T4 = NamedCard.T4.device();
    public static final CudaDevice A100 = NamedCard.A100.device();
    public static final CudaDevice RTX_4090 = NamedCard.RTX_4090.device();
    public static final CudaDevice H100 = NamedCard.H100.device();
    public static final CudaDevice RTX_5090 = NamedCard.RTX_5090.device();

    private Cards() {}

    /** Returns a card with so few multiprocessors that small problems fill it, as large ones fill the real card. */
    public static CudaDevice shrunk(CudaDevice card, int multiprocessors) {
        return new CudaDevice(
                0,
                card.name(),
                card.architecture(),
                multiprocessors,
                card.sharedBytes(),
                1 << 20,
                1L << 30,
                card.driverVersion());
    }

    /** Returns a card as it would be at another place in the machine. */
    public static CudaDevice numbered(CudaDevice card, int ordinal) {
        return new CudaDevice(
                ordinal,
                card.name(),
                card.architecture(),
                card.multiprocessors(),
                card.sharedBytes(),
                card.cacheBytes(),
                card.memoryBytes(),
                card.driverVersion());
    }
}
