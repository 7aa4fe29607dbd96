package dev.attention4j.internal.cuda.sim;

import dev.attention4j.internal.cuda.Context;
import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.CudaDevice;
import java.util.List;
import java.util.Optional;

/** A driver with several cards. */
public record SimulatedCards(List<SimulatedCuda> cards) implements Cuda {
    @Override
    public List<CudaDevice> devices() {
        return cards.stream().flatMap(card -> card.devices().stream()).toList();
    }

    @Override
    public Context primaryContext(CudaDevice device) {
        return cards.get(devices().indexOf(device));
    }

    @Override
    public Optional<Context> foreignContext(CudaDevice device) {
        return Optional.empty();
    }

    @Override
    public Optional<CudaDevice> holderOf(long address) {
        return cards.stream().flatMap(card -> card.holderOf(address).stream()).findFirst();
    }
}
