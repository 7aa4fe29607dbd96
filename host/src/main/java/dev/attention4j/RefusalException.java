package dev.attention4j;

import java.util.List;

/** The input is valid, but the engine, device or tiling that was asked for cannot run it. */
public final class RefusalException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    private final String[] reasons;

    public RefusalException(Engine engine, List<String> reasons) {
        super("engine " + engine + " cannot run this: " + String.join("; ", reasons));
        this.reasons = reasons.toArray(String[]::new);
    }

    /** Returns every reason, each with the rule, the actual value and the remedy. */
    public List<String> reasons() {
        return List.of(reasons);
    }
}
