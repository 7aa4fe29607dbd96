package dev.attention4j.cli.bench;

import java.util.Locale;

/** What a made-up mask shows. Each is a full boolean {@code [B,H,Lq,Lk]} tensor, about half of which is true. */
public enum MaskPattern {
    NONE,
    /** What causality shows. */
    TRIANGULAR,
    /** A triangle whose edge moves from head to head, so that a wrapped index gives a wrong result. */
    PER_HEAD,
    /** Scattered, so that no tile can be skipped. */
    RANDOM;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
