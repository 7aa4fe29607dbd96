package dev.attention4j.internal.problem;

/**
 * Which weights are dropped: a function of the seed, batch, head, query and key that every engine computes alike. Each
 * row has a 64-bit key, from SplitMix64's mixer, and each weight a cheap 32-bit hash of that key and its column.
 *
 * <p>A chunk of a larger problem adds its origins to its own indices, and so keeps the pattern of the whole.
 */
public record Dropout(double probability, long seed, long batchOrigin, long headOrigin, long queryOrigin) {
    private static final long GAMMA = 0x9E3779B97F4A7C15L;

    public Dropout(double probability, long seed) {
        this(probability, seed, 0, 0, 0);
    }

    public boolean isOn() {
        return probability > 0;
    }

    /** Returns the factor of a kept weight. */
    public float boost() {
        return (float) (1 / (1 - probability));
    }

    /** Returns the least 24-bit hash that keeps a weight; always below 2^24. */
    public int threshold() {
        return (int) Math.min(Math.round(probability * (1 << 24)), (1 << 24) - 1);
    }

    /** Returns the seed after its first mixing, from which a kernel goes on as {@link #rowKey} does. */
    public long seedKey() {
        return mix(seed + GAMMA);
    }

    public long rowKey(long batch, long head, long query) {
        long headKey = mix(mix(seedKey() + (batchOrigin + batch) * GAMMA) + (headOrigin + head) * GAMMA);
        return mix(headKey + (queryOrigin + query) * GAMMA);
    }

    public boolean keeps(long rowKey, long key) {
        return hash(rowKey, key) >= threshold();
    }

    /** Returns the 24-bit hash of one weight. */
    public static int hash(long rowKey, long key) {
        int x = (int) key * 0x9E3779B9 + (int) rowKey;
        x = (x ^ (x >>> 16)) * 0x7FEB352D;
        x = (x ^ (x >>> 15) ^ (int) (rowKey >>> 32)) * 0x846CA68B;
        return x >>> 8;
    }

    public Dropout withSeed(long newSeed) {
        return new Dropout(probability, newSeed, batchOrigin, headOrigin, queryOrigin);
    }

    public Dropout shifted(long batches, long heads, long queries) {
        return new Dropout(probability, seed, batchOrigin + batches, headOrigin + heads, queryOrigin + queries);
    }

    private static long mix(long value) {
        long z = (value ^ (value >>> 30)) * 0xBF58476D1CE4E5B9L;
        z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
        return z ^ (z >>> 31);
    }
}
