package dev.attention4j.cli.bench;

import java.util.Locale;

/** What has a scale of its own in made-up 8-bit keys and values. */
public enum ScaleKind {
    TENSOR,
    HEAD,
    TOKEN;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
