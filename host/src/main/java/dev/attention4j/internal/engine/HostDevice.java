package dev.attention4j.internal.engine;

import dev.attention4j.Device;
import dev.attention4j.Engine;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The host's processor, as an engine that runs on it sees it. */
public record HostDevice(Engine engine, Map<String, String> details) implements Device {
    @Override
    public String id() {
        return engine.toString();
    }

    @Override
    public String name() {
        return Machine.PROCESSOR;
    }

    @Override
    public boolean isGpu() {
        return false;
    }

    @Override
    public long memoryBytes() {
        return Machine.MEMORY;
    }

    /** Read when first asked for, from Linux's own files, or else from what the JVM knows. */
    private static final class Machine {
        static final String PROCESSOR = field("/proc/cpuinfo", "model name").orElse(System.getProperty("os.arch"));
        static final long MEMORY = field("/proc/meminfo", "MemTotal")
                .map(kilobytes -> Long.parseLong(kilobytes.replaceAll("\\D", "")) * 1024)
                .orElse(Runtime.getRuntime().maxMemory());

        private static Optional<String> field(String file, String name) {
            try (Stream<String> lines = Files.lines(Path.of(file))) {
                return lines.filter(line -> line.startsWith(name))
                        .map(line -> line.substring(line.indexOf(':') + 1).strip())
                        .findFirst();
            } catch (IOException | UncheckedIOException notLinux) {
                return Optional.empty();
            }
        }
    }
}
