package dev.attention4j.internal.mask;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Coverage;
import dev.attention4j.Mask;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskRule.Block;
import dev.attention4j.internal.mask.MaskRule.Extent;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/** The masks that are computed, not stored. */
public final class MaskRules {
    private MaskRules() {}

    static MaskRule lambda(Mask mask) {
        return lambda(Objects.requireNonNull(mask, "mask"), EnumSet.allOf(Axis.class));
    }

    public static MaskRule lambda(Mask.PerBatch rule) {
        Objects.requireNonNull(rule, "rule");
        return lambda((b, _, i, j) -> rule.allows(b, i, j), EnumSet.of(Axis.BATCH, Axis.QUERY, Axis.KEY));
    }

    public static MaskRule lambda(Mask.Shared rule) {
        Objects.requireNonNull(rule, "rule");
        return lambda((_, _, i, j) -> rule.allows(i, j), EnumSet.of(Axis.QUERY, Axis.KEY));
    }

    private static MaskRule lambda(Mask mask, Set<Axis> axes) {
        return new Computed(mask, axes, _ -> Coverage.PARTIAL, _ -> {});
    }

    public static MaskRule padding(int... keyLengths) {
        var lengths = new Lengths("padding", keyLengths);
        return new Computed(
                (b, _, _, j) -> j < lengths.of(b),
                lengths.axes(Axis.KEY),
                block -> keysBelow(lengths.of(block.batch()), lengths.of(block.batch()), block),
                lengths::check);
    }

    public static MaskRule prefixLm(int... prefixLengths) {
        var lengths = new Lengths("prefixLm", prefixLengths);
        return new Computed(
                (b, _, i, j) -> j < lengths.of(b) || j <= i,
                lengths.axes(Axis.QUERY, Axis.KEY),
                block -> keysBelow(
                        Math.max(lengths.of(block.batch()), block.firstQuery() + 1),
                        Math.max(lengths.of(block.batch()), block.lastQuery() + 1),
                        block),
                lengths::check);
    }

    public static MaskRule documents(int[]... ids) {
        var documents = Arrays.stream(ids).map(Documents::new).toList();
        var tokens = new Lengths(
                "documents", Arrays.stream(ids).mapToInt(row -> row.length).toArray());
        return new SameDocument(documents, tokens);
    }

    public static MaskRule and(MaskRule one, MaskRule other) {
        return new Combined(one, other, true);
    }

    public static MaskRule or(MaskRule one, MaskRule other) {
        return new Combined(one, other, false);
    }

    /** Returns the coverage of a block whose rows each see the keys below a bound, given the least and greatest bound. */
    private static Coverage keysBelow(long least, long greatest, Block block) {
        if (block.firstKey() >= greatest) {
            return Coverage.HIDDEN;
        }
        return block.lastKey() < least ? Coverage.FULL : Coverage.PARTIAL;
    }

    private record Computed(Mask elements, Set<Axis> axes, Function<Block, Coverage> blocks, Consumer<Extent> checker)
            implements MaskRule {
        @Override
        public boolean allows(int batch, int head, int query, int key) {
            return elements.allows(batch, head, query, key);
        }

        @Override
        public boolean dependsOn(Axis axis) {
            return axes.contains(axis);
        }

        @Override
        public void check(Extent extent) {
            long longest = Math.max(extent.queries(), extent.keys());
            require(
                    longest <= Integer.MAX_VALUE,
                    () -> "a computed mask counts tokens in ints, but there are " + longest);
            checker.accept(extent);
        }

        @Override
        public Coverage coverage(Block block) {
            return blocks.apply(block);
        }
    }

    private record SameDocument(List<Documents> documents, Lengths tokens) implements MaskRule {
        @Override
        public boolean allows(int batch, int head, int query, int key) {
            return documents.get(tokens.index(batch)).same(query, key);
        }

        @Override
        public boolean dependsOn(Axis axis) {
            return tokens.axes(Axis.QUERY, Axis.KEY).contains(axis);
        }

        @Override
        public void check(Extent extent) {
            tokens.check(extent);
            long needed = Math.max(extent.queries(), extent.keys());
            int shortest = Arrays.stream(tokens.values).min().orElseThrow();
            require(
                    shortest >= needed,
                    () -> "the documents mask needs an id for each of " + needed + " tokens, but has " + shortest);
        }

        @Override
        public Coverage coverage(Block block) {
            return documents.get(tokens.index(block.batch())).coverage(block);
        }

        @Override
        public long bits(Block block, int row, long wanted) {
            return documents.get(tokens.index(block.batch())).bits(block, row);
        }
    }

    private record Combined(MaskRule one, MaskRule other, boolean both) implements MaskRule {
        @Override
        public boolean allows(int batch, int head, int query, int key) {
            return one.allows(batch, head, query, key) == both ? other.allows(batch, head, query, key) : !both;
        }

        @Override
        public boolean dependsOn(Axis axis) {
            return one.dependsOn(axis) || other.dependsOn(axis);
        }

        @Override
        public void check(Extent extent) {
            one.check(extent);
            other.check(extent);
        }

        @Override
        public Coverage coverage(Block block) {
            return both
                    ? one.coverage(block).and(other.coverage(block))
                    : one.coverage(block).or(other.coverage(block));
        }

        @Override
        public long bits(Block block, int row, long wanted) {
            long first = one.bits(block, row, wanted);
            return both
                    ? first & other.bits(block, row, wanted & first)
                    : first | other.bits(block, row, wanted & ~first);
        }

        @Override
        public boolean isShareable() {
            return one.isShareable() && other.isShareable();
        }

        @Override
        public MaskRule onHost() {
            return new Combined(one.onHost(), other.onHost(), both);
        }
    }

    /** A length for each batch, or one for all. */
    private static final class Lengths {
        private final String name;
        private final int[] values;

        Lengths(String name, int[] given) {
            this.name = name;
            this.values = given.clone();
            require(
                    values.length > 0 && Arrays.stream(values).allMatch(value -> value >= 0),
                    () -> "the " + name + " mask needs at least one length, and none negative, but has "
                            + Arrays.toString(values));
        }

        int index(int batch) {
            return values.length == 1 ? 0 : batch;
        }

        int of(int batch) {
            return values[index(batch)];
        }

        Set<Axis> axes(Axis first, Axis... others) {
            Set<Axis> axes = EnumSet.of(first, others);
            if (values.length > 1) {
                axes.add(Axis.BATCH);
            }
            return axes;
        }

        void check(Extent extent) {
            require(
                    values.length == 1 || values.length == extent.batch(),
                    () -> "the " + name + " mask describes " + values.length + " sequences, but the batch has "
                            + extent.batch());
        }
    }
}
