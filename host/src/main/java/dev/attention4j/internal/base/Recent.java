package dev.attention4j.internal.base;

import java.util.LinkedHashMap;
import java.util.Optional;
import java.util.SequencedMap;

/** A map that keeps only the entries used last. For one thread at a time. */
public final class Recent<K, V> {
    private final SequencedMap<K, V> entries = new LinkedHashMap<>(16, 0.75f, true);
    private final int limit;

    public Recent(int limit) {
        this.limit = limit;
    }

    public Optional<V> find(K key) {
        return Optional.ofNullable(entries.get(key));
    }

    public void put(K key, V value) {
        entries.put(key, value);
        if (entries.size() > limit) {
            entries.pollFirstEntry();
        }
    }

    public void clear() {
        entries.clear();
    }
}
