package dev.attention4j.internal.cpu;

import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Sequence;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;

/** Divides each sequence's keys among several tasks, and merges their results in the order of the keys. */
final class Splits {
    /** The finished splits of a block that still waits for others. It is used again for block after block. */
    private static final class Waiting {
        static final long UNUSED = -1;

        long block = UNUSED;
        int finished;

        /** Strip after strip for split after split. */
        StripSoftmax[] states = new StripSoftmax[0];
    }

    private final CpuCall job;
    private final List<Waiting> waiting = new ArrayList<>();
    private final Map<Form, Deque<StripSoftmax>> spares =
            Map.of(Form.WIDE, new ArrayDeque<>(), Form.NARROW, new ArrayDeque<>());

    Splits(CpuCall job) {
        this.job = job;
    }

    int count() {
        return job.tiling().splits();
    }

    /** Forgets what a call that failed has left. */
    void reset() {
        for (int n = 0; n < waiting.size(); n++) {
            waiting.get(n).block = Waiting.UNUSED;
        }
    }

    /** Returns where a split's share starts, and the one before ends. The shares are whole tiles of the keys seen. */
    long firstKey(int batch, int split) {
        Band band = job.problem().band();
        Sequence sequence = job.problem().sequence(batch);
        int blockN = job.tiling().blockN();
        long first = band.firstKey(sequence, 0) / blockN;
        long tiles = Math.ceilDiv(band.endKey(sequence, sequence.queryLength()), blockN) - first;
        return (first + split * Math.ceilDiv(tiles, count())) * blockN;
    }

    /** Takes over the states of one split of a block. If that was the last, it gives the strips those of all the keys. */
    boolean finish(long block, int split, List<ForwardStrip> strips) {
        Waiting parts = leave(block, split, strips);
        if (parts == null) {
            return false;
        }
        for (int strip = 0; strip < strips.size(); strip++) {
            StripSoftmax merged = parts.states[strip];
            for (int part = 1; part < count(); part++) {
                merged.merge(parts.states[part * strips.size() + strip]);
            }
            parts.states[strip] = strips.get(strip).exchange(merged);
        }
        release(parts, strips);
        return true;
    }

    /** Returns the block's splits if they are now complete, and else null. */
    private synchronized Waiting leave(long block, int split, List<ForwardStrip> strips) {
        Waiting parts = find(block, count() * strips.size());
        for (int strip = 0; strip < strips.size(); strip++) {
            Form form = strips.get(strip).form;
            StripSoftmax spare = spares.get(form).poll();
            parts.states[split * strips.size() + strip] =
                    strips.get(strip).exchange(spare != null ? spare : new StripSoftmax(form, job.valueSize));
        }
        return ++parts.finished == count() ? parts : null;
    }

    private synchronized void release(Waiting parts, List<ForwardStrip> strips) {
        for (int n = 0; n < count() * strips.size(); n++) {
            spares.get(strips.get(0).form).push(parts.states[n]);
        }
        parts.block = Waiting.UNUSED;
    }

    private Waiting find(long block, int states) {
        Waiting unused = null;
        for (int n = 0; n < waiting.size(); n++) {
            Waiting parts = waiting.get(n);
            if (parts.block == block) {
                return parts;
            }
            unused = parts.block == Waiting.UNUSED ? parts : unused;
        }
        if (unused == null) {
            unused = new Waiting();
            waiting.add(unused);
        }
        if (unused.states.length < states) {
            unused.states = Arrays.copyOf(unused.states, 2 * states);
        }
        unused.block = block;
        unused.finished = 0;
        return unused;
    }
}
