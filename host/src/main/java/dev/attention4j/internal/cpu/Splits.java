package dev.attention4j.internal.cpu;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;

/** Merges the results of the tasks that have the {@link Shares} of one block, in the order of the keys. */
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

    private int most;

    Splits(CpuCall job) {
        this.job = job;
    }

    /** Returns the task numbers of each block. One with fewer splits leaves the last unused. */
    int most() {
        return most;
    }

    /** Starts on the job's problem, and forgets what a call that failed has left. */
    void reset() {
        most = Shares.mostTasks(job);
        for (int n = 0; n < waiting.size(); n++) {
            waiting.get(n).block = Waiting.UNUSED;
        }
    }

    /** Takes over the states of one of a block's splits. After the last, it gives the strips those of all the keys. */
    boolean finish(long block, int split, int count, List<ForwardStrip> strips) {
        Waiting parts = leave(block, split, count, strips);
        if (parts == null) {
            return false;
        }
        for (int strip = 0; strip < strips.size(); strip++) {
            StripSoftmax merged = parts.states[strip];
            for (int part = 1; part < count; part++) {
                merged.merge(parts.states[part * strips.size() + strip]);
            }
            parts.states[strip] = strips.get(strip).exchange(merged);
        }
        release(parts, count, strips);
        return true;
    }

    /** Returns the block's splits if they are now complete, and else null. */
    private synchronized Waiting leave(long block, int split, int count, List<ForwardStrip> strips) {
        Waiting parts = find(block, count * strips.size());
        for (int strip = 0; strip < strips.size(); strip++) {
            Form form = strips.get(strip).form;
            StripSoftmax spare = spares.get(form).poll();
            parts.states[split * strips.size() + strip] =
                    strips.get(strip).exchange(spare != null ? spare : new StripSoftmax(form, job.valueSize));
        }
        return ++parts.finished == count ? parts : null;
    }

    private synchronized void release(Waiting parts, int count, List<ForwardStrip> strips) {
        for (int n = 0; n < count * strips.size(); n++) {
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
