package dev.attention4j.internal.card;

import dev.attention4j.Tensor;
import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.memory.Allocation;
import dev.attention4j.internal.memory.Tensors;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The cards of one driver. Each is opened when it is first used. Safe between threads. */
public final class CardRegistry {
    /** The kernels that stay loaded on a card when no call uses them. */
    private static final int IDLE_KERNELS = 128;

    private final Cuda cuda;
    private final Map<CudaDevice, Card> cards = new ConcurrentHashMap<>();

    public CardRegistry(Cuda cuda) {
        this.cuda = cuda;
    }

    /** Returns a card in its primary context. */
    public Card card(CudaDevice device) {
        return cards.computeIfAbsent(device, _ -> new Card(this, device, cuda.primaryContext(device), IDLE_KERNELS));
    }

    /** Returns a card in the caller's own context, if one is current. They may destroy that once this is closed. */
    public Optional<Card> foreign(CudaDevice device) {
        return cuda.foreignContext(device).map(context -> new Card(this, device, context, 0));
    }

    /** Returns the card that holds a tensor which is on one. */
    public CudaDevice holderOf(Tensor tensor) {
        Optional<Allocation> allocation = Tensors.allocation(tensor);
        if (allocation.isPresent()) {
            return (CudaDevice) allocation.get().place().device();
        }
        List<CudaDevice> devices = cuda.devices();
        return devices.size() == 1
                ? devices.getFirst()
                : cuda.holderOf(tensor.origin())
                        .orElseThrow(() -> new IllegalArgumentException(
                                "no card holds " + tensor + " at 0x" + Long.toHexString(tensor.origin())));
    }
}
