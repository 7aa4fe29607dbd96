package dev.attention4j.internal.cpu;

import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/** Divides each sequence's keys among several tasks, and merges their results in the order of the keys. */
final class Splits {
    private final Problem problem;
    private final int count;
    private final int blockN;

    /** The finished splits of the blocks that still wait for others. */
    private final Map<Rows, SortedMap<Integer, List<StripSoftmax>>> waiting = new HashMap<>();

    Splits(CpuCall job) {
        problem = job.problem();
        count = job.tiling().splits();
        blockN = job.tiling().blockN();
    }

    int count() {
        return count;
    }

    /** Returns a split's share, in whole tiles, of the keys that its sequence sees. */
    Range keys(int batch, int split) {
        Sequence sequence = problem.sequence(batch);
        Range seen = problem.band().keysSeenBy(sequence, new Range(0, sequence.queryLength()));
        long first = seen.from() / blockN;
        long tiles = Math.ceilDiv(Math.ceilDiv(seen.to(), blockN) - first, count);
        return new Range((first + split * tiles) * blockN, (first + (split + 1) * tiles) * blockN);
    }

    /** Takes over the states of one split of a block, and returns those of all its keys if that was the last. */
    Optional<List<StripSoftmax>> finish(Rows block, int split, List<StripSoftmax> states) {
        SortedMap<Integer, List<StripSoftmax>> parts;
        synchronized (waiting) {
            parts = waiting.computeIfAbsent(block, _ -> new TreeMap<>());
            parts.put(split, states);
            if (parts.size() < count) {
                return Optional.empty();
            }
            waiting.remove(block);
        }
        List<StripSoftmax> merged = parts.pollFirstEntry().getValue();
        for (List<StripSoftmax> part : parts.values()) {
            for (int strip = 0; strip < merged.size(); strip++) {
                merged.get(strip).merge(part.get(strip));
            }
        }
        return Optional.of(merged);
    }
}
