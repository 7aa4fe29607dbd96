package dev.attention4j.internal.cuda.sim;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Work that a warp has started and that happens when it waits for it: the closed groups, and the open one. */
final class Backlog {
    private final Deque<List<Runnable>> groups = new ArrayDeque<>();
    private final List<Runnable> open = new ArrayList<>();

    void add(Runnable work) {
        open.add(work);
    }

    void commit() {
        groups.addLast(List.copyOf(open));
        open.clear();
    }

    /** Does the work of all but the {@code newest} closed groups. */
    void await(int newest) {
        while (groups.size() > newest) {
            groups.removeFirst().forEach(Runnable::run);
        }
    }

    void clear() {
        groups.clear();
        open.clear();
    }
}
