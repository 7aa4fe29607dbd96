package dev.attention4j;

import org.junit.jupiter.api.condition.EnabledIf;

@EnabledIf(value = "hasCard", disabledReason = "needs an NVIDIA card that tensor-core can use")
class InstalledCardTest extends CardContract {
    static boolean hasCard() {
        try (DeviceArena arena = DeviceArena.open()) {
            return arena.device().isGpu();
        }
    }
}
