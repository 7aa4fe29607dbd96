package dev.attention4j.internal.mask;

import static dev.attention4j.internal.mask.MaskSummary.BLOCK;

import dev.attention4j.Coverage;
import dev.attention4j.internal.mask.MaskRule.Block;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * The document of each token of one sequence. Documents are numbered in the order in which they begin, whatever their
 * ids, so the range of numbers in a run of tokens tells which runs have nothing in common.
 */
final class Documents {
    private final int[] numbers;

    /** The least and the greatest number in each block of tokens. */
    private final int[] least;

    private final int[] greatest;

    Documents(int[] ids) {
        numbers = new int[ids.length];
        least = new int[Math.ceilDiv(ids.length, BLOCK)];
        greatest = new int[least.length];
        Arrays.fill(least, Integer.MAX_VALUE);
        Map<Integer, Integer> begun = new HashMap<>();
        for (int token = 0; token < ids.length; token++) {
            boolean goesOn = token > 0 && ids[token] == ids[token - 1];
            numbers[token] = goesOn ? numbers[token - 1] : begun.computeIfAbsent(ids[token], _ -> begun.size());
            least[token / BLOCK] = Math.min(least[token / BLOCK], numbers[token]);
            greatest[token / BLOCK] = Math.max(greatest[token / BLOCK], numbers[token]);
        }
    }

    boolean same(int query, int key) {
        return numbers[query] == numbers[key];
    }

    Coverage coverage(Block block) {
        int leastQuery = least(block.firstQuery(), block.lastQuery());
        int leastKey = least(block.firstKey(), block.lastKey());
        int greatestQuery = greatest(block.firstQuery(), block.lastQuery());
        int greatestKey = greatest(block.firstKey(), block.lastKey());
        if (greatestQuery < leastKey || greatestKey < leastQuery) {
            return Coverage.HIDDEN;
        }
        return leastQuery == greatestQuery && leastKey == greatestKey ? Coverage.FULL : Coverage.PARTIAL;
    }

    long bits(Block block, int row) {
        int document = numbers[(int) block.firstQuery() + row];
        int firstKey = (int) block.firstKey();
        long bits = 0;
        for (int n = 0; n < block.keys(); n++) {
            bits |= numbers[firstKey + n] == document ? 1L << n : 0;
        }
        return bits;
    }

    private int least(long firstToken, long lastToken) {
        int number = Integer.MAX_VALUE;
        for (int block = (int) (firstToken / BLOCK); block <= lastToken / BLOCK; block++) {
            number = Math.min(number, least[block]);
        }
        return number;
    }

    private int greatest(long firstToken, long lastToken) {
        int number = 0;
        for (int block = (int) (firstToken / BLOCK); block <= lastToken / BLOCK; block++) {
            number = Math.max(number, greatest[block]);
        }
        return number;
    }
}
