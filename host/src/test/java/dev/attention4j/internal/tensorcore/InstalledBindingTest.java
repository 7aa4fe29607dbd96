package dev.attention4j.internal.tensorcore;

import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.cuda.Driver;
import org.junit.jupiter.api.condition.EnabledIf;

@EnabledIf(value = "hasCard", disabledReason = "needs an NVIDIA card of sm_80 or newer")
class InstalledBindingTest extends BindingContract {
    static boolean hasCard() {
        return new TensorCoreBackend().devices().stream().anyMatch(card -> ((CudaDevice) card).architecture() >= 80);
    }

    @Override
    Cuda cuda() {
        return Driver.load();
    }
}
