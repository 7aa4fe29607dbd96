package dev.attention4j.internal.mask;

import static dev.attention4j.internal.mask.MaskSummary.BLOCK;
import static dev.attention4j.internal.mask.MaskSummary.BLOCK_WORDS;
import static dev.attention4j.internal.mask.MaskSummary.FULL;
import static dev.attention4j.internal.mask.MaskSummary.HIDDEN;

import dev.attention4j.internal.mask.MaskRule.Block;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Evaluates blocks of a mask bit by bit, and numbers the distinct patterns. Safe between threads. */
final class PartialBlocks {
    private final Map<IntBuffer, Integer> numbers = new ConcurrentHashMap<>();
    private final AtomicInteger count = new AtomicInteger(FULL + 1);

    /**
     * Returns a block's number, which is HIDDEN or FULL if all its pairs in scope are. Its last query and key repeat to
     * fill 64 by 64, which serves the axes that the mask does not depend on.
     */
    int evaluate(MaskRule rule, Block block, Block source, Scope scope) {
        int[] bits = new int[BLOCK_WORDS];
        int missingKeys = BLOCK - block.keys();
        long shown = 0;
        long hidden = 0;
        long row = 0;
        for (int query = 0; query < BLOCK; query++) {
            if (query < block.queries()) {
                long wanted = scope.bits(block, query);
                row = wanted == 0 ? 0 : rule.bits(source, query, wanted) & wanted;
                shown |= row;
                hidden |= wanted & ~row;
                row = (row << missingKeys) >> missingKeys;
            }
            bits[query] = (int) row;
            bits[BLOCK + query] = (int) (row >>> 32);
        }
        if (shown == 0 || hidden == 0) {
            return shown == 0 ? HIDDEN : FULL;
        }
        return numbers.computeIfAbsent(IntBuffer.wrap(bits), _ -> count.getAndIncrement());
    }

    /** Returns the length of all the bits, with those of the hidden and the full block. */
    long words() {
        return (long) count.get() * BLOCK_WORDS;
    }

    /** Writes them to the start of an array of zeros. */
    void writeTo(int[] words) {
        Arrays.fill(words, FULL * BLOCK_WORDS, (FULL + 1) * BLOCK_WORDS, -1);
        numbers.forEach((bits, number) -> bits.get(0, words, number * BLOCK_WORDS, BLOCK_WORDS));
    }
}
