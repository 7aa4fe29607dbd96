package dev.attention4j.internal.problem;

import dev.attention4j.Coverage;
import dev.attention4j.DataType;
import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.mask.DenseMask;
import dev.attention4j.internal.mask.MaskRule;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.mask.Scope;
import dev.attention4j.internal.mask.Summarizer;
import dev.attention4j.internal.memory.Elements;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * One validated call, in the form that all engines take. Immutable. Where it only serves to plan or to size a session,
 * its tensors may be placeholders.
 *
 * @param inputs 4-D views, as {@link Slot} describes them; DOUT is there, perhaps as a placeholder, if gradients are
 *     wanted
 * @param rule a mask that is not in slot MASK; for every engine but the reference, it is a {@link MaskSummary}
 * @param scoring present if there is a softcap, ALiBi, or a function for kernels to evaluate
 */
public record Problem(
        Map<Slot, Tensor> inputs,
        Storage storage,
        List<Sequence> sequences,
        Optional<MaskRule> rule,
        Settings settings,
        Dropout dropout,
        Optional<Scoring> scoring) {

    public Problem {
        SlotMap given = SlotMap.copyOf(inputs);
        inputs = settings.latent()
                ? given.with(
                        Slot.V, given.get(Slot.K).slice(3, 0, given.get(Slot.V).size(3)))
                : given;
    }

    /** Returns a problem that is yet to get its {@link Scorings}. */
    public Problem(
            Map<Slot, Tensor> inputs,
            Storage storage,
            List<Sequence> sequences,
            Optional<MaskRule> rule,
            Settings settings,
            Dropout dropout) {
        this(inputs, storage, sequences, rule, settings, dropout, Optional.empty());
    }

    public boolean has(Slot slot) {
        return inputs.containsKey(slot);
    }

    /** Returns an input that the problem {@linkplain #has has}. */
    public Tensor tensor(Slot slot) {
        return inputs.get(slot);
    }

    /** Returns the type of q, out and dout. */
    public DataType type() {
        return tensor(Slot.Q).type();
    }

    /** Returns the type of k and v. It differs from {@link #type} only for an f32 q or in 8 bits, and never with gradients. */
    public DataType keyType() {
        return tensor(Slot.K).type();
    }

    /** Returns whether V is always the view of the first columns of K, wherever that is moved. */
    public boolean isLatent() {
        return settings.latent();
    }

    /** Returns whether there is an input with elements of its own, which latent values are not. */
    public boolean stores(Slot slot) {
        return has(slot) && !(slot == Slot.V && isLatent());
    }

    public int batch() {
        return sequences.size();
    }

    public int heads() {
        return (int) tensor(Slot.Q).size(1);
    }

    public int keyHeads() {
        return (int) tensor(Slot.K).size(1);
    }

    /** Returns the number of query heads that share one key head: more than 1 in GQA and MQA. */
    public int group() {
        return Math.max(1, heads() / Math.max(1, keyHeads()));
    }

    public int headSize() {
        return (int) tensor(Slot.Q).size(3);
    }

    public int valueSize() {
        return (int) tensor(Slot.V).size(3);
    }

    public Sequence sequence(int batch) {
        return sequences.get(batch);
    }

    public long longestQuery() {
        return longest(Sequence::queryLength);
    }

    public long longestKey() {
        return longest(Sequence::keyLength);
    }

    /** Returns the most queries that one sequence could have in tensors of these sizes. */
    public long queryCapacity() {
        return tensor(Slot.Q).size(2);
    }

    /** Returns the most keys that one sequence could have in tensors of these sizes. */
    public long keyCapacity() {
        return tensor(Slot.K).size(2)
                * (storage.pagedKeys() ? tensor(Slot.PAGE_TABLE).size(3) : 1);
    }

    /** Returns the rows in a page, if keys are paged. */
    public long pageSize() {
        return tensor(Slot.K).size(2);
    }

    public Band band() {
        return settings.band();
    }

    public float scale() {
        return settings.scale();
    }

    public Set<Gradient> gradients() {
        return settings.gradients();
    }

    /** Returns the length of DTABLES. */
    public int trainedElements() {
        return scoring.map(Scoring::trainedElements).orElse(0);
    }

    /** Returns whether there is a dense mask or a summary. */
    public boolean isMasked() {
        return has(Slot.MASK) || rule.isPresent();
    }

    /** Returns the mask's summary, if it was made on the host. */
    public Optional<MaskSummary> summary() {
        return rule.map(MaskSummary.class::cast);
    }

    /** Returns whether there is no product to compute, since q, k or v has no elements. */
    public boolean isEmpty() {
        return batch() == 0
                || tensor(Slot.Q).elements() == 0
                || tensor(Slot.K).elements() == 0
                || tensor(Slot.V).elements() == 0;
    }

    /** Returns the byte offset, or device address, of a query's row in any tensor shaped as q or lse. */
    public long queryRow(Tensor tensor, int batch, int head, long query) {
        return Elements.offset(tensor, batch, head, sequence(batch).queryStart() + query, 0);
    }

    /** Returns the byte offset, or device address, of a key's row in any tensor shaped as k or v. */
    public long keyRow(Tensor tensor, int batch, int keyHead, long key) {
        if (!storage.pagedKeys()) {
            return Elements.offset(tensor, batch, keyHead, sequence(batch).keyStart() + key, 0);
        }
        Tensor table = tensor(Slot.PAGE_TABLE);
        long page = Elements.getInteger(
                table.type(), table.memory(), Elements.offset(table, batch, 0, 0, key / pageSize()));
        return Elements.offset(tensor, page, keyHead, key % pageSize(), 0);
    }

    /** Returns what the band and the {@link #summary} leave of a tile within the sequence. */
    public Coverage coverage(int batch, int head, Range queries, Range keys) {
        Coverage byBand = band().coverage(sequence(batch), queries, keys);
        return byBand == Coverage.HIDDEN || rule.isEmpty()
                ? byBand
                : byBand.and(summary().orElseThrow().coverage(batch, head, queries, keys));
    }

    /** Returns whether any input spans memory that a tensor does. */
    public boolean reads(Tensor tensor) {
        boolean overlaps = false;
        for (Slot slot : Slot.ALL) {
            overlaps |= has(slot) && Segments.overlap(tensor(slot), tensor);
        }
        return overlaps;
    }

    /** Returns the slots that hold something to upload, with MASK for a mask of either kind. */
    public Set<Slot> inputSlots() {
        Set<Slot> slots = EnumSet.copyOf(inputs.keySet());
        slots.removeIf(slot -> !stores(slot) || tensor(slot).location() == Tensor.Location.NONE);
        rule.ifPresent(_ -> slots.add(Slot.MASK));
        return slots;
    }

    /** Returns whether forward is still to run: it is not if its results, saved or total, are among the inputs. */
    public boolean runsForward() {
        return !has(Slot.LSE) && !has(Slot.TOTAL_LSE);
    }

    /** Returns whether only the card knows the lengths. The {@link #sequences} are then the longest that they can be. */
    public boolean hasLengthsOnDevice() {
        return has(Slot.KV_LENGTHS) || has(Slot.Q_OFFSETS) || has(Slot.KV_OFFSETS);
    }

    /** Returns whether only the card knows the lengths or the page table. */
    public boolean hasTablesOnDevice() {
        return hasLengthsOnDevice() || (has(Slot.PAGE_TABLE) && Tensors.isOnCard(tensor(Slot.PAGE_TABLE)));
    }

    /** Returns the slots of the wanted gradients, after OUT and LSE if it {@link #runsForward}. */
    public Set<Slot> outputs() {
        Set<Slot> outputs = runsForward() ? EnumSet.of(Slot.OUT, Slot.LSE) : EnumSet.noneOf(Slot.class);
        gradients().forEach(gradient -> outputs.add(Slot.of(gradient)));
        return outputs;
    }

    /** Returns a row-major placeholder with the type and 4-D shape of an input or output. */
    public Tensor like(Slot slot) {
        return switch (slot) {
            case OUT, DOUT, RESIDUAL -> forEachQuery(type(), valueSize());
            case UNROUNDED, TOTAL_OUT -> forEachQuery(DataType.FLOAT32, valueSize());
            case LSE, DLSE, TOTAL_LSE -> forEachQuery(DataType.FLOAT32, 1);
            case STATISTICS -> forEachQuery(DataType.FLOAT32, dropout.isOn() ? 8 : 4);
            case DQ -> like(Slot.Q);
            case DK -> like(Slot.K);
            case DV -> like(Slot.V);
            case DBIAS -> like(Slot.BIAS);
            case DSINKS -> like(Slot.SINKS);
            case DTABLES -> Tensor.placeholder(DataType.FLOAT32, 1, 1, 1, trainedElements());
            default -> Tensor.placeholder(tensor(slot).type(), tensor(slot).shape());
        };
    }

    /** Returns the sizes to which masks and biases broadcast. */
    public MaskRule.Extent extent() {
        return new MaskRule.Extent(
                batch(),
                heads(),
                storage.packedQueries() ? longestQuery() : queryCapacity(),
                storage == Storage.DENSE ? keyCapacity() : longestKey());
    }

    /** Returns this problem with its mask, of whichever kind, summarised on the host for these sequences only. */
    public Problem summarized() {
        Optional<MaskRule> mask = has(Slot.MASK) ? Optional.of(DenseMask.of(tensor(Slot.MASK))) : rule;
        var others = new EnumMap<>(inputs);
        others.remove(Slot.MASK);
        return new Problem(
                others,
                storage,
                sequences,
                mask.map(m -> Summarizer.summarize(m, extent(), windows())),
                settings,
                dropout,
                scoring);
    }

    public Problem with(Slot slot, Tensor tensor) {
        return new Problem(
                SlotMap.copyOf(inputs).with(slot, tensor), storage, sequences, rule, settings, dropout, scoring);
    }

    public Problem without(Slot slot) {
        var others = new EnumMap<>(inputs);
        others.remove(slot);
        return withInputs(others);
    }

    public Problem withInputs(Map<Slot, Tensor> newInputs) {
        return new Problem(newInputs, storage, sequences, rule, settings, dropout, scoring);
    }

    /** Returns this problem on placeholders, which holds on to none of the caller's tensors. */
    public Problem withoutElements() {
        var shapes = new EnumMap<>(inputs);
        shapes.replaceAll((slot, _) -> like(slot));
        return withInputs(shapes);
    }

    public Problem withSequences(List<Sequence> newSequences) {
        return new Problem(inputs, storage, newSequences, rule, settings, dropout, scoring);
    }

    public Problem withRule(Optional<MaskRule> newRule) {
        return new Problem(inputs, storage, sequences, newRule, settings, dropout, scoring);
    }

    public Problem withScoring(Scoring newScoring) {
        return new Problem(inputs, storage, sequences, rule, settings, dropout, Optional.of(newScoring));
    }

    /** The gradient of no tables is empty, and no engine is asked for it. */
    public Problem withGradients(Set<Gradient> wanted) {
        Set<Gradient> asked = wanted.stream()
                .filter(it -> it != Gradient.TABLES || trainedElements() > 0)
                .collect(Collectors.toSet());
        return new Problem(inputs, storage, sequences, rule, settings.withGradients(asked), dropout, scoring);
    }

    Problem withBand(Band band) {
        return new Problem(inputs, storage, sequences, rule, settings.withBand(band), dropout, scoring);
    }

    public Problem withRequested(Tiling requested) {
        return new Problem(inputs, storage, sequences, rule, settings.withRequested(requested), dropout, scoring);
    }

    public Problem withBackwardTiling(Tiling requested) {
        return requested.equals(settings.backward())
                ? this
                : new Problem(inputs, storage, sequences, rule, settings.withBackward(requested), dropout, scoring);
    }

    public Problem withSeed(long seed) {
        return new Problem(inputs, storage, sequences, rule, settings, dropout.withSeed(seed), scoring);
    }

    /** Returns its type and sizes, for people to read. */
    public String inWords() {
        return type() + ", batch " + batch() + ", " + heads() + " heads on " + keyHeads() + ", " + longestQuery()
                + " queries, " + longestKey() + " keys, head size " + headSize() + ", value size " + valueSize()
                + (gradients().isEmpty() ? "" : ", with backward");
    }

    private long longest(ToLongFunction<Sequence> length) {
        long longest = 0;
        for (int batch = 0; batch < batch(); batch++) {
            longest = Math.max(longest, length.applyAsLong(sequence(batch)));
        }
        return longest;
    }

    /** Returns the pairs that the lengths and the band leave to each sequence, as far as the host knows. */
    private List<Scope.Window> windows() {
        return hasLengthsOnDevice()
                ? Scope.everything(extent())
                : sequences.stream()
                        .map(each -> new Scope.Window(
                                each.queryLength(),
                                each.keyLength(),
                                each.offset() - band().left(),
                                each.offset() + band().right()))
                        .toList();
    }

    private Tensor forEachQuery(DataType type, long size) {
        Tensor q = tensor(Slot.Q);
        return Tensor.placeholder(type, q.size(0), q.size(1), q.size(2), size);
    }
}
