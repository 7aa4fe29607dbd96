package dev.attention4j.internal.tensorcore;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.card.CardQueue;
import dev.attention4j.internal.card.Movers;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.memory.Transfer;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.SequenceInfo;
import dev.attention4j.kernels.transfer.ClampIndices;
import dev.attention4j.kernels.transfer.Move;
import dev.attention4j.kernels.transfer.Parameters;
import dev.attention4j.kernels.transfer.ReadLengths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToLongFunction;

/**
 * What the kernels look up on the card: the entries of the sequences, the page table, and the summary of the mask. What
 * the host knows is sent when it changes; what only the card knows is {@linkplain #reading read} there.
 */
final class Tables {
    private final ScratchMemory scratch;
    private final CardQueue queue;
    private List<Sequence> sequences = List.of();
    private Band band = new Band(0, 0);
    private Optional<MaskSummary> summary = Optional.empty();
    private long uploaded;

    Tables(ScratchMemory scratch, CardQueue queue) {
        this.scratch = scratch;
        this.queue = queue;
    }

    /** Returns the buffers that serve a capacity: the entries twice, as sent and as read, and a safe copy of a table. */
    static Map<Operand, Tensor> sizes(Problem capacity) {
        Map<Operand, Tensor> sizes = new EnumMap<>(Operand.class);
        sizes.put(
                Operand.SEQUENCES, Tensor.placeholder(DataType.INT32, 2L * capacity.batch(), SequenceInfo.ENTRY_WORDS));
        if (capacity.storage().pagedKeys()) {
            sizes.put(Operand.PAGE_TABLE, safeTable(capacity));
        }
        return sizes;
    }

    long uploaded() {
        return uploaded;
    }

    /** Takes note of buffers that have moved, and so hold nothing. */
    void moved(Set<Operand> operands) {
        sequences = operands.contains(Operand.SEQUENCES) ? List.of() : sequences;
        summary = operands.contains(Operand.SUMMARY) ? Optional.empty() : summary;
        if (operands.contains(Operand.SUMMARY_BITS)) {
            int[] hiddenAndFull = new int[2 * MaskSummary.BLOCK_WORDS];
            Arrays.fill(hiddenAndFull, MaskSummary.BLOCK_WORDS, hiddenAndFull.length, -1);
            upload(scratch.words(Operand.SUMMARY_BITS), hiddenAndFull);
        }
    }

    /** Returns whether the card has the problem's summary, if it has one. A dense mask's is about to replace any. */
    boolean hasSummaryOf(Problem problem) {
        summary = problem.has(Slot.MASK) ? Optional.empty() : summary;
        return problem.rule().isEmpty() || problem.summary().equals(summary);
    }

    /** Enqueues the copies of what has changed. */
    void update(Problem problem) {
        if (!problem.sequences().equals(sequences) || !problem.band().equals(band)) {
            sequences = List.of();
            upload(scratch.words(Operand.SEQUENCES), entries(problem));
            sequences = problem.sequences();
            band = problem.band();
        }
        if (!hasSummaryOf(problem)) {
            summary = Optional.empty();
            upload(
                    scratch.words(Operand.SUMMARY),
                    problem.summary().orElseThrow().words());
            summary = problem.summary();
        }
    }

    /** @param trusted whether the problem's page table, if it has one, names only real pages */
    Map<Operand, Tensor> views(Problem problem, boolean trusted) {
        Map<Operand, Tensor> views = new EnumMap<>(Operand.class);
        views.put(Operand.SEQUENCES, entries(problem, problem.hasLengthsOnDevice()));
        if (!trusted) {
            views.put(Operand.PAGE_TABLE, scratch.view(Operand.PAGE_TABLE, safeTable(problem)));
        }
        if (problem.has(Slot.MASK)) {
            views.put(Operand.SUMMARY, scratch.view(Operand.SUMMARY, Scratch.summaryTable(problem)));
            views.put(
                    Operand.SUMMARY_BITS, at(scratch.words(Operand.SUMMARY_BITS).origin()));
        }

        problem.summary()
                .ifPresent(given ->
                        views.putAll(views(given, scratch.words(Operand.SUMMARY).origin())));
        return views;
    }

    /** Returns the parts of a summary whose words lie at an address. */
    private static Map<Operand, Tensor> views(MaskSummary summary, long words) {
        long directory = words + (long) summary.directoryStart() * Integer.BYTES;
        return Map.of(
                Operand.SUMMARY_BITS, at(words),
                Operand.SUMMARY, strided(words, summary::tableStride),
                Operand.SUMMARY_DIRECTORY, strided(directory, summary::directoryStride));
    }

    /** Kernels read only the strides of such a table, and any size but 1 keeps them. */
    private static Tensor strided(long address, ToLongFunction<Axis> stride) {
        long[] strides = Arrays.stream(Axis.values()).mapToLong(stride).toArray();
        return Tensor.onDevice(DataType.INT32, address, new long[] {2, 2, 2, 2}, strides);
    }

    /** Returns the work of {@link Pass#LENGTHS}. */
    List<Ready> reading(Problem problem, boolean trusted, LoadedKernels kernels) {
        List<Ready> work = new ArrayList<>();
        if (problem.hasLengthsOnDevice()) {
            var parameters = new Parameters(5, 5);
            Movers.add(Movers.add(parameters, entries(problem, false)), entries(problem, true));
            for (Slot slot : List.of(Slot.KV_LENGTHS, Slot.Q_OFFSETS, Slot.KV_OFFSETS)) {
                Movers.add(
                        parameters,
                        problem.has(slot) ? asWords(problem.tensor(slot).transpose(0, 3)) : at(0));
            }
            parameters
                    .add(problem.queryCapacity())
                    .add(problem.tensor(Slot.K).size(2))
                    .add(problem.sequence(0).follows() ? 1 : 0)
                    .add(Math.min(problem.band().left(), SequenceInfo.LENGTH_LIMIT))
                    .add(Math.min(problem.band().right(), SequenceInfo.LENGTH_LIMIT));
            work.add(kernels.ready(new ReadLengths(queue.place().device().chainsKernels()), 1, parameters.bytes()));
        }
        if (!trusted) {
            Tensor safe = scratch.view(Operand.PAGE_TABLE, safeTable(problem)).transpose(1, 3);
            var parameters = new Parameters(2, 1);
            Movers.add(
                    Movers.add(
                            parameters, asWords(problem.tensor(Slot.PAGE_TABLE).transpose(1, 3))),
                    safe);
            parameters.add(problem.tensor(Slot.K).size(0) - 1);
            work.add(
                    kernels.ready(new ClampIndices(), Math.ceilDiv(safe.elements(), Move.THREADS), parameters.bytes()));
        }
        return work;
    }

    private Tensor entries(Problem problem, boolean asRead) {
        Tensor both = Tensor.placeholder(DataType.INT32, 2, problem.batch(), SequenceInfo.ENTRY_WORDS);
        return scratch.view(Operand.SEQUENCES, both).select(0, asRead ? 1 : 0);
    }

    private void upload(Tensor buffer, int[] words) {
        queue.copy(List.of(new Transfer(Tensor.of(words), buffer.slice(0, 0, words.length))));
        uploaded += (long) words.length * Integer.BYTES;
    }

    private static int[] entries(Problem problem) {
        int[] words = new int[problem.batch() * SequenceInfo.ENTRY_WORDS];
        for (int batch = 0; batch < problem.batch(); batch++) {
            Sequence sequence = problem.sequence(batch);
            int[] entry = SequenceInfo.entry(
                    new SequenceInfo.Span(sequence.queryStart(), sequence.queryLength()),
                    new SequenceInfo.Span(sequence.keyStart(), sequence.keyLength()),
                    sequence.offset(),
                    problem.band().left(),
                    problem.band().right());
            System.arraycopy(entry, 0, words, batch * entry.length, entry.length);
        }
        return words;
    }

    private static Tensor safeTable(Problem problem) {
        return Tensor.placeholder(
                DataType.INT32, problem.tensor(Slot.PAGE_TABLE).shape());
    }

    /** Returns integers with their one or two words along the last axis, which has size 1. */
    private static Tensor asWords(Tensor integers) {
        int words = integers.type().bytes() / Integer.BYTES;
        long[] shape = {integers.size(0), integers.size(1), integers.size(2), words};
        long[] strides = {integers.stride(0) * words, integers.stride(1) * words, integers.stride(2) * words, 1};
        return Tensor.onDevice(DataType.INT32, integers.origin(), shape, strides);
    }

    private static Tensor at(long address) {
        return Tensor.onDevice(DataType.INT32, address);
    }
}
