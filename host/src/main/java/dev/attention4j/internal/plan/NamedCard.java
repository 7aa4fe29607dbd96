package dev.attention4j.internal.plan;

import dev.attention4j.internal.cuda.CudaDevice;
import java.util.List;
import java.util.Locale;

/** Well-known cards, from NVIDIA's data sheets, for planning on a machine that has none. */
public enum NamedCard {
    T4("Tesla T4", 75, 40, 64, 4, 16),
    A100("A100", 80, 108, 163, 40, 40),
    RTX_4090("GeForce RTX 4090", 89, 128, 99, 72, 24),
    H100("H100", 90, 132, 227, 50, 80),
    RTX_5090("GeForce RTX 5090", 120, 170, 99, 96, 32);

    private static final int DRIVER = 13_000;

    @SuppressWarnings("ImmutableEnumChecker") // A record of numbers and a string.
    private final CudaDevice device;

    NamedCard(String name, int architecture, int multiprocessors, int sharedKb, int cacheMb, long gb) {
        device =
                new CudaDevice(0, name, architecture, multiprocessors, sharedKb << 10, cacheMb << 20, gb << 30, DRIVER);
    }

    public CudaDevice device() {
        return device;
    }

    /** Returns a planner that has this card and nothing else. Its routes can be explained, but not run. */
    public Planner planner() {
        return new Planner(List.of(Backends.describing(device)));
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace("_", "");
    }
}
