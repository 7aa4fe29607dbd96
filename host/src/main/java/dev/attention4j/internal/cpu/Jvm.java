package dev.attention4j.internal.cpu;

import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Optional;

/** Asks the JVM whether it turns the Vector API into vector instructions. Where it does not, scalar code is faster. */
final class Jvm {
    /** A runtime image may lack the module that answers. */
    static final boolean ANSWERS =
            ModuleLayer.boot().findModule("jdk.management").isPresent();

    private Jvm() {}

    /** Returns what this thread has allocated so far, if the JVM {@link #ANSWERS}. */
    static long allocatedBytes() {
        return ((ThreadMXBean) ManagementFactory.getThreadMXBean()).getCurrentThreadAllocatedBytes();
    }

    /** Returns why it does not, with the remedy. */
    static Optional<String> obstacle() {
        String name = System.getProperty("java.vm.name", "");
        if (!name.contains("Server VM")) {
            return Optional.of("the Vector API needs HotSpot's C2 compiler, which " + name + " lacks");
        }
        if (System.getProperty("java.vm.info", "").matches(".*(interpreted mode|emulated-client).*")
                || has("UseCompiler", "false")
                || has("CompilationMode", "quick-only")
                || (has("TieredCompilation", "true") && has("TieredStopAtLevel", "[0-3]"))) {
            return Optional.of(
                    "the Vector API needs the C2 compiler; start Java without -Xint or -XX:TieredStopAtLevel");
        }
        if (has("UseJVMCICompiler", "true")) {
            return Optional.of("the Vector API needs the C2 compiler; start Java with -XX:-UseJVMCICompiler");
        }
        if (has("EnableVectorSupport", "false")) {
            return Optional.of("the Vector API is not compiled; start Java without -XX:-EnableVectorSupport");
        }
        if (has("UseFMA", "false")) {
            // The JDK would multiply and add in BigDecimal.
            return Optional.of(
                    "the vector form needs FMA instructions, which the processor lacks or -XX:-UseFMA hides");
        }
        return Optional.empty();
    }

    /** Returns whether a flag matches a pattern. A flag that is locked or cannot be asked for matches none. */
    private static boolean has(String flag, String pattern) {
        if (!ANSWERS) {
            return false;
        }
        try {
            return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .getVMOption(flag)
                    .getValue()
                    .matches(pattern);
        } catch (IllegalArgumentException unknown) {
            return false;
        }
    }
}
