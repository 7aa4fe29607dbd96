package dev.attention4j.internal.mask;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Coverage;
import dev.attention4j.Mask;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import java.util.Arrays;

/** A mask that knows what it depends on, and may answer for a whole block at once. */
public interface MaskRule extends Mask {
    enum Axis {
        BATCH,
        HEAD,
        QUERY,
        KEY
    }

    /** The sizes of a problem's scores. */
    record Extent(long batch, long heads, long queries, long keys) {
        public Extent {
            if (batch < 0 || heads < 0 || queries < 0 || keys < 0) {
                throw new IllegalArgumentException("a mask's sizes cannot be negative, but are "
                        + Arrays.toString(new long[] {batch, heads, queries, keys}));
            }
        }

        public long[] toArray() {
            return new long[] {batch, heads, queries, keys};
        }

        public long size(Axis axis) {
            return switch (axis) {
                case BATCH -> batch;
                case HEAD -> heads;
                case QUERY -> queries;
                case KEY -> keys;
            };
        }

        public void requireBroadcast(Object name, Tensor tensor) {
            long[] target = toArray();
            require(
                    Checks.broadcasts(tensor, target),
                    () -> name + " must broadcast to [batch, heads, queries, keys] = " + Arrays.toString(target)
                            + ", but is " + tensor);
        }
    }

    /** Queries by keys of one head, both from a multiple of 64: a block of a summary, a run of blocks, or at most a region. */
    record Block(int batch, int head, long firstQuery, int queries, long firstKey, int keys) {
        long lastQuery() {
            return firstQuery + queries - 1;
        }

        long lastKey() {
            return firstKey + keys - 1;
        }
    }

    static MaskRule of(Mask mask) {
        return mask instanceof MaskRule rule ? rule : MaskRules.lambda(mask);
    }

    boolean dependsOn(Axis axis);

    /** Throws {@link IllegalArgumentException} if this mask cannot serve a problem of these sizes. */
    void check(Extent extent);

    /** Returns what is known of a block without looking at each element. */
    default Coverage coverage(Block block) {
        return Coverage.PARTIAL;
    }

    /**
     * Returns one row of a block of at most 64 keys, with its first key in bit 0. No lambda is asked about any but the
     * wanted bits, and the others may hold anything.
     */
    default long bits(Block block, int row, long wanted) {
        int query = (int) block.firstQuery + row;
        long bits = 0;
        for (long rest = wanted; rest != 0; rest &= rest - 1) {
            int n = Long.numberOfTrailingZeros(rest);
            bits |= allows(block.batch, block.head, query, (int) block.firstKey + n) ? 1L << n : 0;
        }
        return bits;
    }

    /** Returns whether, within a head, it depends on a query and a key only through their difference. */
    default boolean isAlongDiagonals() {
        return false;
    }

    /** Returns whether any thread may evaluate this mask. */
    default boolean isShareable() {
        return true;
    }

    /** Returns this rule with copies on the host of any tensors that it has on a card, for which it waits. */
    default MaskRule onHost() {
        return this;
    }

    /** Returns this mask as a chunk sees it, whose indices start at the given ones. */
    default MaskRule shifted(int batch, int head, long query, Extent extent) {
        return of((b, h, i, j) -> allows(batch + b, head + h, (int) query + i, j));
    }
}
