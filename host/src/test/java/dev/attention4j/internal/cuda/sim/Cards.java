package dev.attention4j.internal.cuda.sim;

import dev.attention4j.internal.cuda.CudaDevice;

/** Descriptions of cards, from NVIDIA's data sheets. */
public final class Cards {
    public static final CudaDevice V100 = card("Tesla V100", 70, 80, 96, 6, 16);
    public static final CudaDevice T4 = card("Tesla T4", 75, 40, 64, 4, 16);
    public static final CudaDevice A100 = card("A100", 80, 108, 163, 40, 40);
    public static final CudaDevice RTX_4090 = card("GeForce RTX 4090", 89, 128, 99, 72, 24);
    public static final CudaDevice H100 = card("H100", 90, 132, 227, 50, 80);
    public static final CudaDevice RTX_5090 = card("GeForce RTX 5090", 120, 170, 99, 96, 32);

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

    private static CudaDevice card(
            String name, int architecture, int multiprocessors, int sharedKb, int cacheMb, long gb) {
        return new CudaDevice(0, name, architecture, multiprocessors, sharedKb << 10, cacheMb << 20, gb << 30, 13_000);
    }
}
