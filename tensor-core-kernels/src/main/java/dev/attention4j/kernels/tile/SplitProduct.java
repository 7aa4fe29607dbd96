package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A product of scaled sides, to float32's precision: that of the leading pieces, plus those of each with the other's
 * rest. The tensor cores round their sums toward zero, so these start at zero and keep the small terms apart, and an
 * ordinary addition takes them to the result.
 *
 * @param mirrored whether the small terms come in the other order, so that the transposed product has the same bits
 */
record SplitProduct(Side left, Side right, int depth, boolean mirrored) {
    /** @param width the columns to work on at once, each of which takes two more sums */
    void addTo(Accumulator sums, int width) {
        for (int first = 0; first < sums.columns(); first += width) {
            addTo(sums.slice(first, Math.min(width, sums.columns() - first)), right.from(first));
        }
    }

    private void addTo(Accumulator sums, Side columns) {
        var large = new Accumulator(sums.strips(), sums.columns());
        var small = new Accumulator(sums.strips(), sums.columns());
        for (int step = 0; step * Fragment.SIZE < depth; step++) {
            List<Factor> a = held(left.pieces(), sums.strips().count(), step);
            List<Factor> b = held(columns.pieces(), sums.columns() / Fragment.SIZE, step);
            List<Runnable> rests = new ArrayList<>();
            a.stream().skip(1).forEach(rest -> rests.add(() -> add(small, rest, b.getFirst())));
            b.stream().skip(1).forEach(rest -> rests.add(() -> add(small, a.getFirst(), rest)));
            add(large, a.getFirst(), b.getFirst());
            (mirrored ? rests.reversed() : rests).forEach(Runnable::run);
        }
        List<F32> rows = left.units().orElseThrow().get();
        Optional<List<F32>> across = columns.units().map(Supplier::get);
        boolean hasRests = left.pieces().size() + columns.pieces().size() > 2;
        sums.update((r, c, sum) -> (hasRests ? large.get(r, c).plus(small.get(r, c)) : large.get(r, c))
                .fma(across.map(units -> units.get(c).times(rows.get(r))).orElse(rows.get(r)), sum));
    }

    private static void add(Accumulator sums, Factor left, Factor right) {
        sums.addProduct(Element.F16, left, right, Fragment.SIZE);
    }

    /** One step of each piece. */
    private static List<Factor> held(List<Factor> pieces, int outers, int step) {
        return pieces.stream()
                .<Factor>map(piece -> (outer, _) -> piece.at(outer, step))
                .map(piece -> piece.held(outers, Fragment.SIZE))
                .toList();
    }
}
