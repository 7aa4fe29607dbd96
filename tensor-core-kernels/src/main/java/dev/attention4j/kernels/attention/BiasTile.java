package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Global;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.I64;
import dev.attention4j.kernels.tile.Accumulator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The bias of the scores that a thread holds. Each is loaded when it is first asked for. */
@FunctionalInterface
public interface BiasTile {
    F32 at(int r, int c);

    static BiasTile of(SequenceInfo sequence, Positions at) {
        Element type = sequence.variant().extras().get(Operand.BIAS);
        I32 lastQuery = sequence.queryLength().minus(1);
        List<Global> rows = at.queries().stream()
                .map(query -> Operand.BIAS.at(
                        sequence.batch(), query.head(), query.index().min(lastQuery)))
                .toList();
        boolean paired = sequence.variant().has(Feature.PAIRED_BIAS) && !at.transposed();
        return paired ? inPairs(sequence, at, type, rows) : singly(sequence, at, type, rows);
    }

    private static BiasTile singly(SequenceInfo sequence, Positions at, Element type, List<Global> rows) {
        I32 lastKey = sequence.keyLength().minus(1);
        I64 stride = Operand.BIAS.stride(sequence.ptx(), Operand.COLUMN);
        List<I64> columns = at.keys().stream()
                .map(key -> key.min(lastKey).toLong().times(stride))
                .toList();
        Map<List<Integer>, F32> loaded = new HashMap<>();
        return (r, c) -> loaded.computeIfAbsent(
                List.of(r, c), _ -> type.load(rows.get(at.query(r, c)).plus(columns.get(at.key(r, c)))));
    }

    private static BiasTile inPairs(SequenceInfo sequence, Positions at, Element type, List<Global> rows) {
        List<Global> firsts = rows.stream()
                .map(row -> row.plus(at.keys().getFirst(), type.bytes()))
                .toList();
        Map<List<Integer>, I32[]> loaded = new HashMap<>();
        return (r, c) -> {
            int even = c - c % 2;
            I32[] pair = loaded.computeIfAbsent(
                    List.of(r, even),
                    _ -> firsts.get(r)
                            .plus(Accumulator.columnOffset(even) * type.bytes())
                            .load(2 * type.bytes(), at.keys().get(even).lt(sequence.keyLength())));
            return type.widen(pair, c % 2);
        };
    }
}
