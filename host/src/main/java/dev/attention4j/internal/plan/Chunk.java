package dev.attention4j.internal.plan;

import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A part of a problem that is a problem of its own, with all the keys of its sequences.
 *
 * @param heads query heads: whole groups, or some of one group
 * @param queries counted within a sequence, from a multiple of 64; a packed chunk that leaves some out has one sequence
 */
public record Chunk(Problem whole, Range batches, Range heads, Range queries) {
    public static Chunk all(Problem whole) {
        return new Chunk(whole, new Range(0, whole.batch()), new Range(0, whole.heads()), Range.ALL);
    }

    public Chunk withBatches(Range range) {
        return new Chunk(whole, range, heads, queries);
    }

    public Chunk withHeads(Range range) {
        return new Chunk(whole, batches, range, queries);
    }

    public Chunk withQueries(Range range) {
        return new Chunk(whole, batches, heads, range);
    }

    public boolean isWhole() {
        return batches.length() == whole.batch() && heads.length() == whole.heads() && queries.equals(Range.ALL);
    }

    /** Returns this part as a problem, on views of the whole's tensors. */
    public Problem problem() {
        if (isWhole()) {
            return whole;
        }
        Map<Slot, Tensor> inputs = new EnumMap<>(Slot.class);
        whole.inputs().forEach((slot, tensor) -> inputs.put(slot, view(slot, tensor)));
        Optional<MaskRule> rule = whole.rule()
                .map(mask -> mask.shifted((int) batches.from(), (int) heads.from(), queries.from(), extent()));
        return new Problem(
                inputs,
                whole.storage(),
                sequences(),
                rule,
                whole.settings(),
                whole.dropout().shifted(batches.from(), heads.from(), queries.from()),
                whole.scoring().map(scoring -> scoring.shifted((int) batches.from(), (int) heads.from())));
    }

    /** Returns this chunk's part of any of the whole's inputs or outputs. */
    public Tensor view(Slot slot, Tensor tensor) {
        if (isWhole()) {
            return tensor;
        }
        return switch (slot.axes()) {
            case QUERIES -> cut(tensor, whole.storage().packedQueries() ? Range.ALL : batches, heads, queryRows());
            case KEYS -> cut(tensor, keyBatches(), keyHeads(), keyRows());
            case SCALES -> cutUnlessBroadcast(tensor, keyBatches(), keyHeads(), keyRows());
            case SCORES -> scores(tensor);
            case HEADS -> cutUnlessBroadcast(tensor, batches, heads);
            case SEQUENCES -> cut(tensor, batches);
            case TABLES -> tensor;
            case LENGTHS -> throw new IllegalStateException("a problem whose lengths are on a card is never cut");
        };
    }

    /** Returns whether other chunks may add to this one's part of an output. */
    public boolean shares(Slot output) {
        return switch (output.axes()) {
            case QUERIES, SCALES, SEQUENCES, LENGTHS -> false;
            case KEYS -> !queries.equals(Range.ALL) || heads.length() < whole.group();
            case SCORES, HEADS, TABLES -> !isWhole();
        };
    }

    Range keyHeads() {
        return new Range(heads.from() / whole.group(), Math.ceilDiv(heads.to(), whole.group()));
    }

    /** Returns the queries that the first sequence has in this chunk. */
    Range firstQueries() {
        return queries.within(members().getFirst().queryLength());
    }

    private List<Sequence> members() {
        return whole.sequences().subList((int) batches.from(), (int) batches.to());
    }

    private List<Sequence> sequences() {
        Sequence first = members().getFirst();
        return members().stream()
                .map(member -> new Sequence(
                        member.queryStart() - first.queryStart(),
                        queries.within(member.queryLength()).length(),
                        member.keyStart() - first.keyStart(),
                        member.keyLength(),
                        member.offset() + queries.from()))
                .toList();
    }

    private Range queryRows() {
        Sequence last = members().getLast();
        return new Range(
                members().getFirst().queryStart() + firstQueries().from(),
                last.queryStart() + queries.within(last.queryLength()).to());
    }

    private Range keyBatches() {
        return whole.storage().packedKeys() || whole.storage().pagedKeys() ? Range.ALL : batches;
    }

    private Range keyRows() {
        Sequence last = members().getLast();
        return whole.storage().packedKeys()
                ? new Range(members().getFirst().keyStart(), last.keyStart() + last.keyLength())
                : Range.ALL;
    }

    private MaskRule.Extent extent() {
        MaskRule.Extent lengths = whole.withSequences(sequences()).extent();
        long rows = whole.storage().packedQueries()
                ? lengths.queries()
                : firstQueries().length();
        return new MaskRule.Extent(batches.length(), heads.length(), rows, lengths.keys());
    }

    private Tensor scores(Tensor tensor) {
        MaskRule.Extent extent = extent();
        var rows = new Range(queries.from(), queries.from() + extent.queries());
        return cutUnlessBroadcast(tensor, batches, heads, rows, new Range(0, extent.keys()));
    }

    private static Tensor cutUnlessBroadcast(Tensor tensor, Range... ranges) {
        for (int axis = 0; axis < ranges.length; axis++) {
            ranges[axis] = tensor.size(axis) == 1 ? Range.ALL : ranges[axis];
        }
        return cut(tensor, ranges);
    }

    private static Tensor cut(Tensor tensor, Range... ranges) {
        Tensor part = tensor;
        for (int axis = 0; axis < ranges.length; axis++) {
            Range range = ranges[axis].within(tensor.size(axis));
            part = part.slice(axis, range.from(), range.to());
        }
        return part;
    }
}
