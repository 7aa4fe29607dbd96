package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Pred;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.tile.Accumulator;
import dev.attention4j.kernels.tile.Strips;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The online softmax of the rows that a thread holds. It has a lazy rescale: a row's reference follows its maximum only
 * once a weight would pass 2⁸, so most tiles need no exchange between lanes and no rescaling. A row's bits depend on no
 * other row.
 */
public final class OnlineSoftmax implements RowTotals {
    /** The base-2 logarithm of the largest weight. */
    private static final float HEADROOM = 8;

    /** A maximum this far above its reference, in the same units, counts as rising. */
    private static final float RISE = 3;

    /** From this exponent on, the reference is subtracted before the scaling, whose rounding would start to show. */
    private static final float LARGE = 1024;

    private static final float LARGE_IN_FLOAT32 = 8;

    private final Ptx ptx;
    private final boolean precise;
    private final F32 toLog2;
    private final F32[] references;
    private final F32[] sums;

    /** Where backward needs them, the sums of the weights as they are rounded, over all of a row's lanes; else none. */
    private final F32[] roundedSums;

    /** The type of the weights, if those sums are made here. */
    private final Optional<Element> rounding;

    /** If rises are {@linkplain #expectRises expected}, the lanes that saw one in the last tile that was searched. */
    private Optional<I32> rising = Optional.empty();

    public OnlineSoftmax(SequenceInfo sequence, Strips strips) {
        this(sequence, strips, Optional.empty());
    }

    /** @param byCaller the sums of the rounded weights, if the caller makes them as a part of its output */
    public OnlineSoftmax(SequenceInfo sequence, Strips strips, Optional<Accumulator> byCaller) {
        Variant variant = sequence.variant();
        this.toLog2 = new ScorePipeline(sequence).toLog2();
        this.rounding = Optional.of(variant.type()).filter(_ -> variant.sumsRoundedWeights() && byCaller.isEmpty());
        this.roundedSums = new F32[variant.sumsRoundedWeights() ? strips.held() : 0];
        this.ptx = toLog2.ptx();
        this.precise = variant.isSplit();
        this.references = new F32[strips.held()];
        this.sums = new F32[strips.held()];
        Arrays.setAll(references, _ -> ptx.of(Float.NEGATIVE_INFINITY));
        Arrays.setAll(sums, _ -> ptx.of(0f));
        Arrays.setAll(roundedSums, r -> byCaller.isPresent() ? byCaller.get().get(r, 0) : ptx.of(0f));
    }

    /** Returns the value, or zero for minus infinity: the reference of a row that has seen nothing. */
    public static F32 finite(F32 reference) {
        return reference.ne(Float.NEGATIVE_INFINITY).select(reference, 0);
    }

    /** Holds speculation back while the maximum climbs from tile to tile, as it does under ALiBi up to the diagonal. */
    public void expectRises() {
        rising = Optional.of(ptx.of(0));
    }

    /** Turns a tile of scores into weights, and rescales the output so far where a row's reference moves. */
    public void step(Accumulator scores, Accumulator output) {
        step(scores, factors -> output.update((r, _, value) -> value.times(factors[r])));
    }

    /** The same, where {@code rescale} runs in a rare branch with a factor for each row. */
    public void step(Accumulator scores, Consumer<F32[]> rescale) {
        F32[] peaks = new F32[sums.length];
        F32[] shifts = new F32[sums.length];
        Arrays.setAll(peaks, r -> scores.fold(r, F32::max));
        Arrays.setAll(shifts, this::shift);
        Pred unusual = ptx.always().not();
        for (int r = 0; r < sums.length; r++) {
            unusual = unusual.or(isTooLarge(shifts[r])).or(overflows(peaks[r], shifts[r]));
        }
        rising.ifPresent(lanes -> lanes.set(IntStream.range(0, sums.length)
                .mapToObj(r -> peaks[r].fma(toLog2, shifts[r]).gt(RISE))
                .reduce(Pred::or)
                .orElseThrow()
                .ballot()));
        ptx.when(unusual.inAnyLane(), () -> {
            F32[] factors = new F32[sums.length];
            Arrays.setAll(factors, r -> follow(r, peaks[r].acrossLanes(Accumulator.QUAD, F32::max)));
            rescale.accept(factors);
            subtractLargeReferences(scores, shifts);
        });
        scores.update((r, _, score) -> score.fma(toLog2, shifts[r]).exp2());
        add(totals(scores), ptx.always());
        rounding.ifPresent(type -> scores.addRoundedTo(roundedSums, type));
    }

    /**
     * As {@link #step}, but speculating that no reference must move, which spares the search for the maximum. If the
     * sums of the weights show otherwise, the step is done again, and {@code use} gets the weights a second time. Any
     * rounded sums are the caller's.
     *
     * @param awaitProduct runs midway, before {@code use} and before the output is touched
     */
    public void speculativeStep(
            Accumulator scores, Accumulator output, Runnable awaitProduct, Consumer<Accumulator> use) {
        F32[] shifts = new F32[sums.length];
        Arrays.setAll(shifts, this::shift);
        I32 doubts = Arrays.stream(shifts)
                .map(this::isTooLarge)
                .reduce(Pred::or)
                .orElseThrow()
                .ballot();
        rising.ifPresent(lanes -> doubts.set(doubts.or(lanes)));
        ptx.when(doubts.eq(0), () -> {
            Accumulator weights = scores.map((r, c, score) -> {
                if (r == 0 && c == scores.heldColumns() / 2) {
                    awaitProduct.run();
                }
                return score.fma(toLog2, shifts[r]).exp2();
            });
            F32[] totals = totals(weights);

            use.accept(weights);
            doubts.set(Arrays.stream(totals)
                    .reduce(F32::max)
                    .orElseThrow()
                    .gt(1 << (int) HEADROOM)
                    .ballot());
            add(totals, doubts.eq(0));
        });
        ptx.when(doubts.ne(0), () -> {
            awaitProduct.run();
            step(scores, output);
            use.accept(scores);
        });
    }

    /** Forgets all that it has seen. */
    void restart() {
        Stream.of(references).forEach(reference -> reference.set(ptx.of(Float.NEGATIVE_INFINITY)));
        Stream.of(sums, roundedSums).flatMap(Stream::of).forEach(sum -> sum.set(ptx.of(0f)));
    }

    @Override
    public F32 reference(int r) {
        return references[r];
    }

    @Override
    public F32 sum(int r) {
        return sums[r].acrossLanes(Accumulator.QUAD, F32::plus);
    }

    /**
     * Where backward follows, corrects the factor of a row's output so that the rounded weights add up as the exact ones
     * do. Otherwise their error would multiply all that the values have in common, which dS is the small rest of.
     */
    @Override
    public F32 corrected(int r, F32 factor) {
        if (roundedSums.length == 0) {
            return factor;
        }
        F32 rounded = roundedSums[r];
        return rounded.ne(0).select(sum(r).times(rounded.reciprocal()).times(factor), factor);
    }

    private static F32[] totals(Accumulator weights) {
        F32[] totals = new F32[weights.heldRows()];
        Arrays.setAll(totals, r -> weights.fold(r, F32::plus));
        return totals;
    }

    private void add(F32[] terms, Pred counts) {
        for (int r = 0; r < sums.length; r++) {
            sums[r].set(counts.select(sums[r].plus(terms[r]), sums[r]));
        }
    }

    /** Moves a row's reference up to its peak if it must, and returns the factor for all that was summed so far. */
    private F32 follow(int r, F32 peak) {
        F32 shift = shift(r);
        Pred moves = peak.gt(references[r]).and(isTooLarge(shift).or(overflows(peak, shift)));
        F32 factor = moves.select(references[r].minus(peak).times(toLog2).exp2(), 1);
        references[r].set(moves.select(peak, references[r]));
        sums[r].set(sums[r].times(factor));
        if (rounding.isPresent()) {
            roundedSums[r].set(roundedSums[r].times(factor));
        }
        return factor;
    }

    private void subtractLargeReferences(Accumulator scores, F32[] shifts) {
        F32[] subtrahends = new F32[sums.length];
        for (int r = 0; r < sums.length; r++) {
            F32 shift = shift(r);
            subtrahends[r] = isTooLarge(shift).select(finite(references[r]), 0);
            shifts[r].set(isTooLarge(shift).not().select(shift, 0));
        }
        scores.update((r, _, score) -> score.minus(subtrahends[r]));
    }

    private F32 shift(int r) {
        return references[r].times(toLog2).negate();
    }

    private Pred overflows(F32 peak, F32 shift) {
        return peak.fma(toLog2, shift).gt(HEADROOM);
    }

    private Pred isTooLarge(F32 shift) {
        return precise ? shift.abs().gt(LARGE_IN_FLOAT32) : isLarge(shift);
    }

    static Pred isLarge(F32 shift) {
        return shift.abs().gt(LARGE);
    }
}
