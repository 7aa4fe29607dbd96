package dev.attention4j.internal.tensorcore;

import dev.attention4j.internal.cuda.Cuda;
import dev.attention4j.internal.cuda.sim.Cards;
import dev.attention4j.internal.cuda.sim.SimulatedCuda;

class SimulatedBindingTest extends BindingContract {
    private final SimulatedCuda cuda = new SimulatedCuda(Cards.shrunk(Cards.A100, 4));

    @Override
    Cuda cuda() {
        return cuda;
    }
}
