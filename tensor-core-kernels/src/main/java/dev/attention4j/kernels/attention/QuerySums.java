package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.Arrays;

/**
 * The float32 sums to which blocks add their parts of dQ atomically, where backward need not be repeatable. They lie as
 * accumulators hold them, so that a warp's every access is contiguous: by strips of 16 queries, then groups of eight
 * columns, then registers and lanes. Each sequence starts a new strip.
 *
 * @param vector the floats in one atomic addition: 1, or 4 from sm_90 on
 */
public record QuerySums(SequenceInfo sequence, I32 head, int vector) {
    private static final int GROUP_BYTES = Fragment.SIZE * 8 * Float.BYTES;

    /** The strips that a head needs for a length axis on which this many sequences lie end to end. */
    public static long strips(long rows, long sequences) {
        return rows / Fragment.SIZE + sequences;
    }

    public static int stripBytes(int headSize) {
        return Accumulator.padded(headSize) / 8 * GROUP_BYTES;
    }

    /** Adds a part of the tile of queries that starts at {@code firstQuery}. */
    public void add(Accumulator part, I32 firstQuery, I32 firstColumn) {
        forEachAccess(
                part, firstQuery, firstColumn, (address, exists, values) -> address.addAtomically(exists, values));
    }

    /** Loads whole rows of the tile of queries that starts at {@code firstQuery}. */
    public void load(Accumulator sums, I32 firstQuery) {
        forEachAccess(sums, firstQuery, sequence.ptx().of(0), (address, exists, values) -> {
            I32[] words = address.load(vector * Float.BYTES, exists);
            for (int n = 0; n < vector; n++) {
                values[n].set(words[n].asFloat());
            }
        });
    }

    /** The address of a group of columns in the strip that starts at a query. */
    public Global strip(I32 query, I32 column) {
        // Packed sequences share the one index of axis 0; each may leave a strip partly empty.
        I32 earlier = Operand.QUERY_SUMS.size(sequence.ptx(), 0).eq(1).select(sequence.batch(), 0);
        I32 strip = sequence.queryStart().div(Fragment.SIZE).plus(earlier).plus(query.div(Fragment.SIZE));
        return Operand.QUERY_SUMS.at(sequence.batch(), head, strip).plus(column, GROUP_BYTES / 8);
    }

    private interface Access {
        void apply(Global address, Pred exists, F32[] values);
    }

    private void forEachAccess(Accumulator part, I32 firstQuery, I32 firstColumn, Access access) {
        Ptx ptx = sequence.ptx();
        for (int strip = 0; strip < part.strips().count(); strip++) {
            I32 query = firstQuery
                    .plus(part.strips().top())
                    .plus(strip * part.strips().step());
            Pred exists = query.lt(sequence.queryLength());
            Global first = strip(query, firstColumn).plus(ptx.lane(), vector * Float.BYTES);
            for (int group = 0; group < part.columns() / 8; group++) {
                F32[] values = part.group(strip, group);
                for (int n = 0; n < values.length; n += vector) {
                    Global address = first.plus(group * GROUP_BYTES + n * Ptx.WARP * Float.BYTES);
                    access.apply(address, exists, Arrays.copyOfRange(values, n, n + vector));
                }
            }
        }
    }
}
