package dev.attention4j.internal.tensorcore;

import static dev.attention4j.kernels.attention.SequenceInfo.entry;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskSummary;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.SequenceInfo.Span;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** What the kernels look up on the device: the lengths of the sequences, and the summary of the mask. */
final class Tables {
    private final Map<Operand, Buffer> buffers;
    private List<Sequence> sequences = List.of();
    private Optional<MaskSummary> summary = Optional.empty();

    Tables(Map<Operand, Buffer> buffers) {
        this.buffers = buffers;
        if (buffers.containsKey(Operand.SUMMARY_BITS)) {
            int[] hiddenAndFull = new int[2 * MaskSummary.BLOCK_WORDS];
            Arrays.fill(hiddenAndFull, MaskSummary.BLOCK_WORDS, hiddenAndFull.length, -1);
            upload(buffers.get(Operand.SUMMARY_BITS), hiddenAndFull);
        }
    }

    /** Returns whether the device already has this problem's tables. */
    boolean match(Problem problem) {
        return problem.sequences().equals(sequences) && problem.summary().equals(summary);
    }

    /** Enqueues the copies of what has changed. */
    void update(Problem problem) {
        if (!problem.sequences().equals(sequences)) {
            sequences = List.of();
            upload(buffers.get(Operand.SEQUENCES), entries(problem));
            sequences = problem.sequences();
        }
        if (!problem.summary().equals(summary)) {
            summary = Optional.empty();
            problem.summary().ifPresent(next -> upload(buffers.get(Operand.SUMMARY), next.words()));
            summary = problem.summary();
        }
    }

    Map<Operand, Tensor> views(Problem problem) {
        Map<Operand, Tensor> views = new EnumMap<>(Operand.class);
        views.put(Operand.SEQUENCES, at(buffers.get(Operand.SEQUENCES).address()));
        if (problem.has(Slot.MASK)) {
            views.put(Operand.SUMMARY, buffers.get(Operand.SUMMARY).view(Scratch.summaryTable(problem)));
            views.put(Operand.SUMMARY_BITS, at(buffers.get(Operand.SUMMARY_BITS).address()));
        }
        problem.summary()
                .ifPresent(given ->
                        views.putAll(views(given, buffers.get(Operand.SUMMARY).address())));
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

    private static int[] entries(Problem problem) {
        return problem.sequences().stream()
                .flatMapToInt(sequence -> Arrays.stream(entry(
                        new Span(sequence.queryStart(), sequence.queryLength()),
                        new Span(sequence.keyStart(), sequence.keyLength()),
                        sequence.offset(),
                        problem.band().left(),
                        problem.band().right())))
                .toArray();
    }

    private static void upload(Buffer buffer, int[] words) {
        buffer.upload(Tensor.of(words, 1, 1, 1, words.length));
    }

    private static Tensor at(long address) {
        return Tensor.onDevice(DataType.INT32, address);
    }
}
