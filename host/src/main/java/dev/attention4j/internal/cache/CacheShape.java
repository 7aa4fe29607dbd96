package dev.attention4j.internal.cache;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;

/**
 * The checked sizes and types of a cache.
 *
 * @param queries a placeholder for the queries of the largest step: {@code [1,H,tokens,D]}
 * @param keys one for all the pages of keys: {@code [pages,Hkv,pageSize,D]}
 * @param sequences the most in one step
 * @param longest the most tokens in one sequence
 */
public record CacheShape(Tensor queries, Tensor keys, int valueSize, int sequences, long longest) {
    public int pages() {
        return (int) keys.size(0);
    }

    public int pageSize() {
        return (int) keys.size(2);
    }

    public int stepTokens() {
        return (int) queries.size(2);
    }

    public long tableWidth() {
        return Math.ceilDiv(longest, pageSize());
    }

    DataType storedType() {
        return keys.type();
    }

    Tensor values() {
        return Tensor.placeholder(keys.type(), pages(), keys.size(1), pageSize(), valueSize);
    }
}
