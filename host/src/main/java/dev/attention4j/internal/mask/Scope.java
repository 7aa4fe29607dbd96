package dev.attention4j.internal.mask;

import dev.attention4j.Coverage;
import dev.attention4j.internal.mask.MaskRule.Block;
import dev.attention4j.internal.mask.MaskRule.Extent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The pairs of a query and a key about which a mask is asked: those that lie in at least one of some windows. */
public record Scope(List<Window> windows) {
    /** The pairs of one sequence: query {@code i} has those of its keys from {@code i + lowest} to {@code i + highest}. */
    public record Window(long queries, long keys, long lowest, long highest) {
        /** A side beyond all keys is moved to just beyond them, so that windows with the same pairs are mostly equal. */
        public Window {
            lowest = Math.clamp(lowest, -queries, keys);
            highest = Math.clamp(highest, -queries, keys);
        }

        /** Returns the window that remains of some of the queries, which then count from 0. */
        Window from(long firstQuery, Extent part) {
            return new Window(
                    Math.clamp(queries - firstQuery, 0, part.queries()),
                    Math.min(keys, part.keys()),
                    lowest + firstQuery,
                    highest + firstQuery);
        }

        private Coverage coverage(Block block) {
            long lastQuery = Math.min(block.lastQuery(), queries - 1);
            long from = Math.max(block.firstKey(), block.firstQuery() + lowest);
            long last = Math.min(Math.min(block.lastKey(), keys - 1), lastQuery + highest);
            if (lastQuery < block.firstQuery() || last < from) {
                return Coverage.HIDDEN;
            }
            boolean all = block.lastQuery() < queries
                    && block.firstKey() >= block.lastQuery() + lowest
                    && block.lastKey() <= Math.min(keys - 1, block.firstQuery() + highest);
            return all ? Coverage.FULL : Coverage.PARTIAL;
        }

        private long bits(Block block, int row) {
            long query = block.firstQuery() + row;
            long from = Math.clamp(query + lowest - block.firstKey(), 0, block.keys());
            long to = Math.clamp(Math.min(query + highest + 1, keys) - block.firstKey(), from, block.keys());
            return query >= queries || from == to ? 0 : (-1L >>> (Long.SIZE - (to - from))) << from;
        }
    }

    /** Returns a window for each batch that leaves out nothing. */
    public static List<Window> everything(Extent extent) {
        var whole = new Window(extent.queries(), extent.keys(), -extent.queries(), extent.keys());
        return Collections.nCopies((int) extent.batch(), whole);
    }

    boolean isEmpty() {
        return windows.isEmpty();
    }

    long queries() {
        return windows.stream().mapToLong(Window::queries).max().orElse(0);
    }

    long keys() {
        return windows.stream().mapToLong(Window::keys).max().orElse(0);
    }

    /** Returns a scope that has the same pairs within a block, and no window that misses it. */
    Scope within(Block block) {
        List<Window> touching = new ArrayList<>(1);
        for (Window window : windows) {
            Coverage coverage = window.coverage(block);
            if (coverage == Coverage.FULL) {
                return new Scope(List.of(window));
            }
            if (coverage == Coverage.PARTIAL) {
                touching.add(window);
            }
        }
        return new Scope(touching);
    }

    /** Returns the windows as they lie in a block, from whose corner they then count. */
    List<Window> seenFrom(Block block) {
        long shift = block.firstQuery() - block.firstKey();
        return windows.stream()
                .map(window -> new Window(
                        Math.clamp(window.queries - block.firstQuery(), 0, block.queries()),
                        Math.clamp(window.keys - block.firstKey(), 0, block.keys()),
                        window.lowest + shift,
                        window.highest + shift))
                .toList();
    }

    /** Returns a bit for each key of a block of the summary, set if one row has it in scope. */
    long bits(Block block, int row) {
        long bits = 0;
        for (Window window : windows) {
            bits |= window.bits(block, row);
        }
        return bits;
    }
}
