package dev.attention4j.cli.input;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** What a tensor is for, by its name in a file. */
enum Role {
    Q(Kind.FLOATS, "query"),
    K(Kind.KEYS, "key"),
    V(Kind.KEYS, "value"),
    K_SCALE(Kind.FLOATS),
    V_SCALE(Kind.FLOATS),
    MASK(Kind.MASK, "attn_mask"),
    ATTENTION_MASK(Kind.ANY),
    BIAS(Kind.FLOATS, "attn_bias"),
    ALIBI_SLOPES(Kind.FLOATS),
    SINKS(Kind.FLOATS),
    KV_LENGTHS(Kind.INTEGERS),
    Q_OFFSETS(Kind.INTEGERS),
    KV_OFFSETS(Kind.INTEGERS),
    PAGE_TABLE(Kind.INTEGERS),
    DOUT(Kind.FLOATS),
    DLSE(Kind.FLOATS),
    TOTAL_OUT(Kind.FLOATS),
    TOTAL_LSE(Kind.FLOATS);

    /** The tensors whose last axis is a head's size. */
    static final List<Role> ROWS = List.of(Q, K, V, DOUT, TOTAL_OUT);

    /** The tensors with one number for each query. */
    static final List<Role> PER_ROW = List.of(DLSE, TOTAL_LSE);

    /** The tensors that broadcast to one number for each key. */
    static final List<Role> SCALES = List.of(K_SCALE, V_SCALE);

    /** The tensors that only backward reads. */
    static final List<Role> BACKWARD = List.of(DOUT, DLSE, TOTAL_OUT, TOTAL_LSE);

    /** Names that would change the result if they were ignored, but that mean different things in different libraries. */
    private static final Map<String, String> REMEDIES = Map.of(
            "key_padding_mask",
            "in PyTorch true means hide, and in flash-attn attend; save it as attention_mask, [B,Lk], where not 0 means attend",
            "padding_mask",
            "it may mark the padding or the tokens; save it as attention_mask, [B,Lk], where not 0 means attend",
            "position_bias",
            "to add it to the scaled scores, name it bias; a model that does not scale them, as T5, needs --scale=1 too");

    enum Kind {
        FLOATS,
        /** Floats, fp8 or int8. */
        KEYS,
        INTEGERS,
        MASK,
        /** The library says what it takes. */
        ANY
    }

    private final Kind kind;
    private final String alias;

    Role(Kind kind) {
        this(kind, null);
    }

    Role(Kind kind, String alias) {
        this.kind = kind;
        this.alias = alias;
    }

    static Optional<Role> named(String name) {
        return Arrays.stream(values())
                .filter(role -> name.equalsIgnoreCase(role.name()) || name.equalsIgnoreCase(role.alias))
                .findFirst();
    }

    /** Returns what to do about a name that must not be ignored. */
    static Optional<String> remedyFor(String name) {
        return Optional.ofNullable(REMEDIES.get(name.toLowerCase(Locale.ROOT)));
    }

    static List<Role> all() {
        return List.of(values());
    }

    Kind kind() {
        return kind;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
