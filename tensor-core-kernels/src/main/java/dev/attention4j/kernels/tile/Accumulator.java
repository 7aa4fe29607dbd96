package dev.attention4j.kernels.tile;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/**
 * A warp's strips of a float32 tile, in the registers where {@code mma.sync} and {@code wgmma} both leave them. Four
 * neighbouring lanes, a quad, share a row, and each holds two of every eight columns. Indices {@code r} and {@code c}
 * count the rows and columns that one thread holds.
 */
public final class Accumulator {
    /** The lane bits in which the threads of one row differ. */
    public static final int QUAD = 3;

    @FunctionalInterface
    public interface Update {
        F32 apply(int r, int c, F32 value);
    }

    private final Strips strips;
    private final F32[][] values;

    /** Zeros, with the columns rounded up to whole fragments. */
    public Accumulator(Strips strips, int columns) {
        this.strips = strips;
        this.values = new F32[strips.held()][padded(columns) / 4];
        for (F32[] row : values) {
            Arrays.setAll(row, _ -> strips.top().ptx().of(0f));
        }
    }

    private Accumulator(Strips strips, F32[][] values) {
        this.strips = strips;
        this.values = values;
    }

    /** The 16 columns from {@code first} on, in the same registers. */
    public Accumulator slice(int first) {
        return slice(first, Fragment.SIZE);
    }

    /** Some groups of eight columns, in the same registers. */
    public Accumulator slice(int first, int columns) {
        var parts = Arrays.stream(values).map(row -> Arrays.copyOfRange(row, first / 4, (first + columns) / 4));
        return new Accumulator(strips, parts.toArray(F32[][]::new));
    }

    /** Rounds a size up to whole fragments. */
    public static int padded(int size) {
        return Math.ceilDiv(size, Fragment.SIZE) * Fragment.SIZE;
    }

    /** The first column that this thread holds. */
    public static I32 firstColumn(Ptx ptx) {
        return ptx.lane().and(QUAD).shl(1);
    }

    /** The distance from a thread's first column to its column {@code c}. */
    public static int columnOffset(int c) {
        return c / 2 * 8 + c % 2;
    }

    /** The columns that this thread holds of a tile whose columns count from {@code start}. */
    public static List<I32> columns(I32 start, int columns) {
        I32 first = start.plus(firstColumn(start.ptx()));
        return IntStream.range(0, columns / 4)
                .mapToObj(c -> first.plus(columnOffset(c)))
                .toList();
    }

    public Strips strips() {
        return strips;
    }

    public int heldRows() {
        return values.length;
    }

    public int heldColumns() {
        return values[0].length;
    }

    public int columns() {
        return 4 * heldColumns();
    }

    public F32 get(int r, int c) {
        return values[r][c];
    }

    /** Replaces every value in its own register, so that this may happen in a branch or a loop. */
    public void update(Update update) {
        for (int c = 0; c < heldColumns(); c++) {
            for (int r = 0; r < heldRows(); r++) {
                values[r][c].set(update.apply(r, c, values[r][c]));
            }
        }
    }

    public void scale(F32 factor) {
        update((_, _, value) -> value.times(factor));
    }

    public Accumulator map(Update update) {
        var result = new Accumulator(strips, columns());
        result.update((r, c, _) -> update.apply(r, c, values[r][c]));
        return result;
    }

    /** Combines this thread's part of a row, in two chains that can run side by side. */
    public F32 fold(int r, BinaryOperator<F32> combine) {
        F32[] chains = {values[r][0], values[r][1]};
        for (int c = 2; c < heldColumns(); c++) {
            chains[c % 2] = combine.apply(chains[c % 2], values[r][c]);
        }
        return combine.apply(chains[0], chains[1]);
    }

    /** The greatest magnitude in this thread's part of a row. */
    public F32 peak(int r) {
        return fold(r, (a, b) -> a.abs().max(b.abs()));
    }

    /** The four values of one strip and one group of eight columns, in the order of the matrix instructions. */
    public F32[] group(int strip, int group) {
        F32[] top = values[2 * strip];
        F32[] bottom = values[2 * strip + 1];
        return new F32[] {top[2 * group], top[2 * group + 1], bottom[2 * group], bottom[2 * group + 1]};
    }

    /** Of every 16 columns, takes the first eight to the even places, and the others to the odd ones. */
    public void interleave() {
        I32 lane = strips.top().ptx().lane();
        Pred second = lane.and(1).ne(0);
        I32 source = lane.and(~QUAD).or(lane.and(QUAD).shr(1));
        for (F32[] row : values) {
            for (int first = 0; first < row.length; first += 4) {
                F32[] moved = new F32[4];
                for (int n = 0; n < moved.length; n++) {
                    I32 from = source.plus(n & 2);
                    int pair = first + n % 2 * 2;
                    moved[n] = second.select(
                                    row[pair + 1].bits().fromLane(from),
                                    row[pair].bits().fromLane(from))
                            .asFloat();
                }
                for (int n = 0; n < moved.length; n++) {
                    row[first + n].set(moved[n]);
                }
            }
        }
    }

    /** Adds {@code left · right}, summed over {@code depth} elements. */
    public Accumulator addProduct(Element type, Factor left, Factor right, int depth) {
        for (int step = 0; step * Fragment.SIZE < depth; step++) {
            List<Fragment> lefts = new ArrayList<>();
            for (int strip = 0; strip < strips.count(); strip++) {
                lefts.add(left.at(strip, step));
            }
            for (int outer = 0; outer * Fragment.SIZE < columns(); outer++) {
                Fragment fragment = right.at(outer, step);
                for (int n = 0; n < 2 * strips.count(); n++) {
                    lefts.get(n / 2).multiplyAdd(type, fragment, n % 2, group(n / 2, 2 * outer + n % 2));
                }
            }
        }
        return this;
    }

    /** The values rounded to a 16-bit type, as the left factor of another product. */
    public Factor rounded(Element type) {
        return paired(type::pack);
    }

    /** The values as fragments, given a way to put two neighbours into one word. */
    public Factor paired(BiFunction<F32, F32, I32> pack) {
        return (strip, step) -> {
            F32[] left = group(strip, 2 * step);
            F32[] right = group(strip, 2 * step + 1);
            return new Fragment(
                    pack.apply(left[0], left[1]),
                    pack.apply(left[2], left[3]),
                    pack.apply(right[0], right[1]),
                    pack.apply(right[2], right[3]));
        };
    }

    /** Adds each row's values, as they are {@link #rounded}, to its sum, which all lanes of the row hold. */
    public void addRoundedTo(F32[] sums, Element type) {
        Ptx ptx = strips.top().ptx();
        I32 pair = type.pack(ptx.of(1f), ptx.of(1f));
        var ones = new Fragment(pair, pair, pair, pair);
        for (int strip = 0; strip < strips.count(); strip++) {
            F32[] group = {sums[2 * strip], ptx.of(0f), sums[2 * strip + 1], ptx.of(0f)};
            for (int step = 0; step * Fragment.SIZE < columns(); step++) {
                rounded(type).at(strip, step).multiplyAdd(type, ones, 0, group);
            }
        }
    }
}
