package dev.attention4j.cli.bench;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.engine.HostDevice;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The hardware and the versions that a result must carry to be compared with another. */
public final class Machine {
    private Machine() {}

    /** Returns the version of attention4j. */
    public static String version() {
        try (InputStream in = Machine.class.getResourceAsStream("version.txt")) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the host's processor. */
    public static Device host() {
        return new HostDevice(Engine.CPU, Map.of());
    }

    public static Row row(Device device) {
        return Row.EMPTY
                .with(Field.ENGINE, device.engine())
                .with(Field.DEVICE, device.id())
                .with(Field.DEVICE_NAME, device.name())
                .with(Field.DEVICE_DETAILS, details(device))
                .with(Field.PROCESSOR, host().name())
                .with(Field.CORES, Workers.cores())
                .with(Field.OS, System.getProperty("os.name") + " " + System.getProperty("os.arch"))
                .with(Field.JAVA, Runtime.version())
                .with(Field.VERSION, version())
                .with(Field.DATE, Instant.now().truncatedTo(ChronoUnit.SECONDS));
    }

    private static String details(Device device) {
        return new TreeMap<>(device.details())
                .entrySet().stream()
                        .map(detail -> detail.getKey() + ": " + detail.getValue())
                        .collect(Collectors.joining(", "));
    }
}
