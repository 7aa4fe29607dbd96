package dev.attention4j.internal.tornado;

import dev.attention4j.AttentionException;
import dev.attention4j.Device;
import java.util.ArrayList;
import java.util.List;

/**
 * The devices on which the engine can run, or why there are none.
 *
 * @param missesGpu whether TornadoVM sees a GPU that its settings keep from us
 */
record Installation(List<TornadoCard> cards, String absence, boolean missesGpu) {
    private static final String START =
            "start Java with @$TORNADOVM_HOME/tornado-argfile " + String.join(" ", TornadoSettings.INLINING_FLAGS);
    private static final String NO_SDK =
            "TornadoVM is not loaded; install its SDK (5.2.0 or later, for JDK 25), set TORNADOVM_HOME, and " + START;

    /** TornadoVM trips assertions of Graal's as it starts. */
    private static final String ASSERTIONS = "; after -ea, add -da:jdk.graal... -da:tornado.graal...";

    /** Looks for TornadoVM, and never throws. */
    static Installation find() {
        if (!isStarted()) {
            return none(NO_SDK, List.of());
        }
        try {
            TornadoSettings.apply();
            List<TornadoCard> cards = Sdk.cards();
            if (cards.isEmpty()) {
                return none(
                        "TornadoVM finds no device; check the driver of its back end with 'tornado --devices'", cards);
            }
            List<String> flags = missingFlags(cards.getFirst());
            return flags.isEmpty() ? new Installation(cards, "", false) : none(remedy(flags), cards);
        } catch (AttentionException e) {
            return none(e.getMessage() + "; check the driver of its back end, and " + START + ASSERTIONS, List.of());
        }
    }

    /** Returns whether the JVM got the SDK's argument file, and finds the runtime that it names. */
    static boolean isStarted() {
        String runtime = System.getProperty("tornado.load.runtime.implementation");
        return runtime != null && ClassLoader.getSystemResource(runtime.replace('.', '/') + ".class") != null;
    }

    /** Returns the JVM flags without which kernels would be wrong on a device. */
    private static List<String> missingFlags(TornadoCard card) {
        List<String> flags = new ArrayList<>(TornadoSettings.missingFlags(TornadoSettings::inForce));
        flags.addAll(TornadoSettings.absentInliningFlags());
        return flags.isEmpty() && !Sdk.inlinesHelpers(card) ? TornadoSettings.INLINING_FLAGS : flags;
    }

    private static String remedy(List<String> flags) {
        return "TornadoVM was started with settings under which it would give wrong results; add to the java command: "
                + String.join(" ", flags);
    }

    private static Installation none(String absence, List<TornadoCard> seen) {
        return new Installation(List.of(), absence, seen.stream().anyMatch(Device::isGpu));
    }
}
