package dev.attention4j.examples;

import dev.attention4j.Engine;
import java.util.Arrays;

/** Reads an example's one argument. */
final class Engines {
    private Engines() {}

    static Engine named(String[] args) {
        String name = args.length == 0 ? "auto" : args[0];
        return Arrays.stream(Engine.values())
                .filter(engine -> engine.toString().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "the engine must be one of " + Arrays.toString(Engine.values()) + ", but is " + name));
    }
}
