package dev.attention4j.internal.tornado;

import dev.attention4j.kernels.tornado.Copies;
import dev.attention4j.kernels.tornado.LaunchBlock;
import java.lang.module.ModuleDescriptor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TornadoRuntime;
import uk.ac.manchester.tornado.api.TornadoTargetDevice;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** What TornadoVM has on this machine. */
public final class Sdk {
    /** The back ends from the fastest on, where several reach the same card. */
    private static final List<String> PREFERRED = List.of("cuda", "ptx", "opencl");

    private Sdk() {}

    /** Returns all devices, best first. */
    static List<TornadoCard> cards() {
        return TornadoThread.get("start", () -> {
            TornadoRuntime runtime = TornadoRuntimeProvider.getTornadoRuntime();
            List<TornadoCard> cards = new ArrayList<>();
            for (int backend = 0; backend < runtime.getNumBackends(); backend++) {
                for (int number = 0; number < runtime.getBackend(backend).getNumDevices(); number++) {
                    cards.add(describe(runtime.getBackend(backend).getDevice(number), number));
                }
            }
            cards.sort(Comparator.comparing((TornadoCard card) -> !card.isGpu())
                    .thenComparingInt(card -> -PREFERRED.reversed().indexOf(card.backend())));
            return List.copyOf(cards);
        });
    }

    /** Describes a device that the caller chose. */
    public static TornadoCard describe(TornadoDevice device) {
        TornadoRuntime runtime = TornadoRuntimeProvider.getTornadoRuntime();
        int number = IntStream.range(0, runtime.getNumBackends())
                .mapToObj(runtime::getBackend)
                .flatMapToInt(backend -> IntStream.range(0, backend.getNumDevices())
                        .filter(n -> backend.getDevice(n).equals(device)))
                .findFirst()
                .orElse(0);
        return describe(device, number);
    }

    /** Returns TornadoVM's version, as its module states it. */
    static String version() {
        return Optional.ofNullable(TornadoRuntime.class.getModule().getDescriptor())
                .flatMap(ModuleDescriptor::rawVersion)
                .orElse("of unknown version");
    }

    static TornadoCard describe(TornadoDevice device, int number) {
        TornadoTargetDevice physical = device.getPhysicalDevice();
        var limits = new TornadoCard.Limits(
                Math.min(device.getMaxGlobalMemory(), TornadoSettings.memoryCap()),
                device.getMaxAllocMemory(),
                device.getDeviceLocalMemorySize(),
                (int) physical.getDeviceMaxWorkItemSizes()[0],
                physical.getDeviceMaxComputeUnits(),
                physical.getDeviceMaxClockFrequency());
        boolean isGpu = device.getDeviceType() == TornadoDeviceType.GPU;
        return new TornadoCard(
                backendOf(device), number, physical.getDeviceName().strip(), isGpu, limits);
    }

    /** Returns the device that a card describes. */
    static TornadoDevice device(TornadoCard card) {
        TornadoRuntime runtime = TornadoRuntimeProvider.getTornadoRuntime();
        int backend = IntStream.range(0, runtime.getNumBackends())
                .filter(n -> runtime.getBackend(n).getNumDevices() > 0)
                .filter(n -> backendOf(runtime.getBackend(n).getDevice(0)).equals(card.backend()))
                .findFirst()
                .orElse(0);
        return runtime.getBackend(backend).getDevice(card.number());
    }

    /** Returns whether helpers are inlined early enough for local memory, by running a tiny kernel. */
    static boolean inlinesHelpers(TornadoCard card) {
        try (HostArrays arrays = HostArrays.closeable()) {
            IntArray launch = arrays.ints(LaunchBlock.HEADER);
            KernelContext context = new KernelContext();
            Step probe = new Step("probe", launch, context)
                    .task(1, 1, (graph, id) -> graph.task(id, Copies::probeInlining, context, launch));
            try (Program program = new Program(card, arrays, List.of(), List.of(probe))) {
                program.execute(probe);
                return probe.takeReceipts();
            }
        }
    }

    private static String backendOf(TornadoDevice device) {
        return device.getTornadoVMBackend().name().toLowerCase(Locale.ROOT);
    }
}
