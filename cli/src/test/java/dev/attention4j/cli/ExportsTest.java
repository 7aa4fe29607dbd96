package dev.attention4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.nio.file.Path;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;

class ExportsTest {
    private static final Pattern INTERNAL = Pattern.compile("dev\\.attention4j\\.internal\\.\\w+");

    @Test
    void theLibraryExportsJustTheInternalsThatTheCommandLineUses() {
        var uses = new StringWriter();
        ToolProvider.findFirst("jdeps")
                .orElseThrow()
                .run(new PrintWriter(uses), new PrintWriter(uses), "target/classes");
        ModuleDescriptor library = ModuleFinder.of(Path.of("../host/target/classes"))
                .find("dev.attention4j")
                .orElseThrow()
                .descriptor();

        assertThat(library.exports())
                .filteredOn(export -> export.targets().contains("dev.attention4j.cli"))
                .extracting(ModuleDescriptor.Exports::source)
                .hasSameElementsAs(INTERNAL.matcher(uses.toString())
                        .results()
                        .map(MatchResult::group)
                        .toList());
    }
}
