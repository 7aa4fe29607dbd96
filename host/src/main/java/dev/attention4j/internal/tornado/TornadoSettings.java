package dev.attention4j.internal.tornado;

import java.lang.module.ModuleDescriptor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The TornadoVM settings that the kernels depend on. The file tornado.properties lists the same, with their reasons. */
final class TornadoSettings {
    /** Only the command line can give these. */
    static final List<String> INLINING_FLAGS = inliningFlags(ModuleLayer.boot()
            .findModule("tornado.runtime")
            .map(runtime -> runtime.getDescriptor().requires().stream()
                    .map(ModuleDescriptor.Requires::name)
                    .toList())
            .orElse(List.of("jdk.graal.compiler")));

    private static final String OPTIONS = "uk.ac.manchester.tornado.runtime.common.TornadoOptions";

    /**
     * A system property, and the field in which TornadoVM keeps the value that it read.
     *
     * @param isSafe whether results are right with that field's value, as text
     */
    record Setting(String property, String value, String field, Predicate<String> isSafe) {
        static Setting exactly(String property, boolean value, String field) {
            return new Setting(property, String.valueOf(value), field, String.valueOf(value)::equals);
        }
    }

    static final List<Setting> ALL = List.of(
            Setting.exactly("tornado.recover.bailout", false, "RECOVER_BAILOUT"),
            Setting.exactly("tornado.compiler.bytecodeInlining", true, "INLINE_DURING_BYTECODE_PARSING"),
            Setting.exactly("tornado.compiler.fullInlining", true, "FULL_INLINING"),
            Setting.exactly("tornado.enable.nativeFunctions", false, "ENABLE_NATIVE_FUNCTION"),
            new Setting(
                    "tornado.opencl.compiler.flags",
                    "-w",
                    "DEFAULT_OPENCL_COMPILER_FLAGS",
                    flags -> Stream.of("fast-relaxed-math", "finite-math-only", "unsafe-math")
                            .noneMatch(flags::contains)),
            Setting.exactly("tornado.spirv.loadstore", false, "OPTIMIZE_LOAD_STORE_SPIRV"),
            new Setting("tornado.device.memory", "1024GB", "DEVICE_AVAILABLE_MEMORY", _ -> true),
            new Setting("tornado.max.events", "1024", "MAX_EVENTS", _ -> true),
            new Setting("tornado.tvm.maxbytecodesize", "65536", "MAX_TORNADO_VM_BYTECODE_SIZE", _ -> true));

    private TornadoSettings() {}

    /**
     * Returns the flags for the compiler among the modules that TornadoVM's runtime requires. Version 5 uses the JDK's
     * Graal, and version 6 an older one of its own, whose options have another prefix.
     */
    static List<String> inliningFlags(List<String> modules) {
        return Stream.of(Map.entry("jdk.graal.compiler", "jdk.graal"), Map.entry("tornado.graal", "graal"))
                .filter(graal -> modules.contains(graal.getKey()))
                .flatMap(graal -> Stream.of(
                        "-D" + graal.getValue() + ".TrivialInliningSize=2000",
                        "-DInlineDuringParsingPlugin.NodeBudget=1000000"))
                .toList();
    }

    /** Sets what the application has not set. It takes effect only if TornadoVM has not been loaded yet. */
    static void apply() {
        ALL.forEach(setting -> System.getProperties().putIfAbsent(setting.property, setting.value));
    }

    /** Returns the JVM flags that would mend each unsafe setting, given the value in force of each field. */
    static List<String> missingFlags(Function<String, Optional<Object>> inForce) {
        return ALL.stream()
                .filter(setting -> inForce.apply(setting.field)
                        .map(String::valueOf)
                        .filter(setting.isSafe.negate())
                        .isPresent())
                .map(setting -> "-D" + setting.property + "=" + setting.value)
                .toList();
    }

    /** Returns the inlining flags whose properties have no value. */
    static List<String> absentInliningFlags() {
        return INLINING_FLAGS.stream()
                .filter(flag -> System.getProperty(flag.substring(2, flag.indexOf('='))) == null)
                .toList();
    }

    /** Returns the most that TornadoVM will allocate on a device. */
    static long memoryCap() {
        return inForce("DEVICE_AVAILABLE_MEMORY").map(Long.class::cast).orElse(Long.MAX_VALUE);
    }

    /** Returns the value that TornadoVM read, if this version of it has such a field. */
    static Optional<Object> inForce(String field) {
        try {
            return Optional.ofNullable(Class.forName(OPTIONS).getField(field).get(null));
        } catch (ReflectiveOperationException _) {
            return Optional.empty();
        }
    }
}
