package dev.attention4j.cli;

import dev.attention4j.Device;
import dev.attention4j.cli.bench.Machine;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.cli.report.Style;
import dev.attention4j.cli.report.Units;
import dev.attention4j.internal.engine.Backend;
import dev.attention4j.internal.plan.Backends;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "devices", description = "List the devices of each engine, and say how to get what is missing.")
final class DevicesCommand extends Subcommand {
    @Option(names = "--format", paramLabel = "table|json|csv", description = "Default: table.")
    private Style style = Style.TABLE;

    @Override
    boolean run() {
        if (style == Style.TABLE) {
            Backends.ALL.forEach(this::print);
        } else {
            out().print(style.render(
                    Backends.ALL.stream().flatMap(DevicesCommand::rows).toList(), List.of()));
        }
        return true;
    }

    private void print(Backend backend) {
        out().println(backend.engine());
        if (backend.devices().isEmpty()) {
            out().println("  none: " + backend.absence());
        }
        for (Device device : backend.devices()) {
            out().println("  --device=" + device.id() + "  " + device.name() + ", "
                    + Units.bytes((double) device.memoryBytes()));
            new TreeMap<>(device.details()).forEach((name, value) -> out().println("      " + name + ": " + value));
        }
    }

    private static Stream<Row> rows(Backend backend) {
        if (backend.devices().isEmpty()) {
            return Stream.of(Row.EMPTY
                    .with(Field.ENGINE, backend.engine())
                    .with(Field.STATUS, "missing")
                    .with(Field.REASON, backend.absence()));
        }
        return backend.devices().stream()
                .map(device ->
                        Machine.row(device).with(Field.STATUS, "found").with(Field.MEMORY_BYTES, device.memoryBytes()));
    }
}
