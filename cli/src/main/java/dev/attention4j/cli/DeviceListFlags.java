package dev.attention4j.cli;

import dev.attention4j.Attention;
import dev.attention4j.Engine;
import dev.attention4j.Options;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import picocli.CommandLine.Option;

/** The flags that name any number of places to run. */
final class DeviceListFlags {
    @Option(names = "--engine", split = ",", paramLabel = "ENGINE", description = "Some of ${COMPLETION-CANDIDATES}.")
    private List<Engine> engines = new ArrayList<>();

    @Option(names = "--device", split = ",", paramLabel = "ID", description = "Devices, as attn devices lists them.")
    private List<String> devices = new ArrayList<>();

    boolean isEmpty() {
        return engines.isEmpty() && devices.isEmpty();
    }

    /** Returns the places named, each as the change of options that runs a problem there. */
    List<UnaryOperator<Options>> named() {
        if (devices.isEmpty()) {
            return engines.stream().map(DeviceListFlags::on).toList();
        }
        Engine only = engines.size() == 1 ? engines.getFirst() : Engine.AUTO;
        return devices.stream().map(id -> on(only, id)).toList();
    }

    /** Returns every device but the reference's. */
    static List<UnaryOperator<Options>> all() {
        return Attention.devices().stream()
                .filter(device -> device.engine() != Engine.REFERENCE)
                .map(device -> on(device.engine(), device.id()))
                .toList();
    }

    private static UnaryOperator<Options> on(Engine engine) {
        return options -> options.withEngine(engine);
    }

    private static UnaryOperator<Options> on(Engine engine, String device) {
        return options -> options.withEngine(engine).withDevice(device);
    }
}
