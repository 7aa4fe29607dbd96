package dev.attention4j.kernels.transfer;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.Pred;

/** What one thread of a copy does. */
public sealed interface Move {
    /** The threads in a block of every kernel here that has one for each element. */
    int THREADS = 256;

    void apply(Global from, Global to, Pred guard);

    /** Moves 1, 2, 4, 8 or 16 bytes as they are. */
    record Bytes(int count) implements Move {
        @Override
        public void apply(Global from, Global to, Pred guard) {
            to.store(count, guard, from.load(count, guard));
        }
    }

    /** Turns one float into another type. */
    record Converted(Element source, Element target) implements Move {
        @Override
        public void apply(Global from, Global to, Pred guard) {
            target.store(to, guard, source.load(from, guard));
        }
    }
}
