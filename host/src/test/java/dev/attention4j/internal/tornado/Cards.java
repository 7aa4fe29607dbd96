package dev.attention4j.internal.tornado;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Backends;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;

/** Descriptions of devices, and the one on which tests run. */
final class Cards {
    private static final long GB = 1L << 30;

    /** AMD's driver names a card by its architecture: the first is an MI250X. */
    static final List<TornadoCard> OTHERS = List.of(
            card("opencl", "gfx90a:sramecc+:xnack-", 64, 64, 256, 110),
            card("opencl", "gfx1030", 16, 64, 256, 36),
            card("cuda", "T4", 15, 48, 1024, 40),
            card("ptx", "V100", 16, 48, 1024, 80),
            card("cuda", "A100", 40, 48, 1024, 108),
            card("cuda", "RTX 4090", 24, 48, 1024, 128),
            card("spirv", "Arc A770", 16, 64, 1024, 512),
            card("opencl", "UHD 630", 2, 64, 256, 24),
            card("opencl", "the least that OpenCL 1.1 allows a GPU", 1, 32, 64, 2));

    private Cards() {}

    /** Returns the SDK's best device if the tests were started with it, or else the simulator's. */
    static TornadoCard present() {
        if (Installation.isStarted()) {
            Backend installed = Backends.of(Engine.TORNADO);
            assertThat(installed.devices()).as(installed.absence()).isNotEmpty();
            return (TornadoCard) installed.devices().getFirst();
        }
        return Sdk.describe(TornadoRuntimeProvider.getTornadoRuntime().getDefaultDevice(), 0);
    }

    /** Returns the present device as if it had less of everything. */
    static TornadoCard shrunk(long memoryBytes, long localBytes) {
        TornadoCard card = present();
        var limits = new TornadoCard.Limits(memoryBytes, card.limits().bufferBytes(), localBytes, 256, 1, 1000);
        return new TornadoCard(card.backend(), card.number(), card.name(), card.isGpu(), limits);
    }

    /** Returns a device as if it were a GPU whose threads have no room for 8 x 8 blocks. */
    static TornadoCard withFewRegisters(TornadoCard card) {
        return new TornadoCard(card.backend(), card.number(), "gfx1030", true, card.limits());
    }

    static Planner planner(TornadoCard card) {
        return new Planner(List.of(new TornadoBackend(Optional.empty(), card)));
    }

    static Route route(Planner planner, Inputs inputs, Options given, Set<Gradient> wanted) {
        Options options = given.withEngine(Engine.TORNADO);
        return planner.route(Call.of(inputs, options, wanted).problem(), options);
    }

    private static TornadoCard card(String backend, String name, int gigabytes, int localKb, int threads, int units) {
        var limits = new TornadoCard.Limits(gigabytes * GB, gigabytes * GB / 4, localKb * 1024L, threads, units, 1500);
        return new TornadoCard(backend, 0, name, true, limits);
    }
}
