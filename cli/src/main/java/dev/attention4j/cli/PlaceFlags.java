package dev.attention4j.cli;

import dev.attention4j.Engine;
import dev.attention4j.Options;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that say where and how one problem runs. */
final class PlaceFlags {
    @Option(names = "--engine", paramLabel = "ENGINE", description = "One of ${COMPLETION-CANDIDATES}. Default: auto.")
    private Engine engine = Engine.AUTO;

    @Option(names = "--device", paramLabel = "ID", description = "A device, as attn devices lists them.")
    private String device;

    @Mixin
    private TilingFlags tiling = new TilingFlags();

    Options options() {
        return applyTo(Options.defaults());
    }

    Options applyTo(Options base) {
        Options options = tiling.applyTo(base).withEngine(engine);
        return device == null ? options : options.withDevice(device);
    }
}
