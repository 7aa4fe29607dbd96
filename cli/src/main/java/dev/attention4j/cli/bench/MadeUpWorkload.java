package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * A made-up problem and the pass to time.
 *
 * @param preset the name of the preset that it comes from, or an empty string
 */
public record MadeUpWorkload(String preset, Shape shape, DataType type, Options options, Keys keys, TimedPass pass)
        implements Workload {
    public static MadeUpWorkload of(Shape shape, DataType type, Options options) {
        return new MadeUpWorkload("", shape, type, options, Keys.PLAIN, TimedPass.FORWARD);
    }

    public MadeUpWorkload withShape(UnaryOperator<Shape> change) {
        return new MadeUpWorkload(preset, change.apply(shape), type, options, keys, pass);
    }

    public MadeUpWorkload withType(DataType newType) {
        return new MadeUpWorkload(preset, shape, newType, options, keys, pass);
    }

    @Override
    public MadeUpWorkload withOptions(UnaryOperator<Options> change) {
        return new MadeUpWorkload(preset, shape, type, change.apply(options), keys, pass);
    }

    public MadeUpWorkload withMask(MaskPattern mask) {
        return new MadeUpWorkload(preset, shape, type, options, new Keys(mask, keys.pageSize()), pass);
    }

    public MadeUpWorkload withPageSize(int pageSize) {
        return new MadeUpWorkload(preset, shape, type, options, new Keys(keys.mask(), pageSize), pass);
    }

    public MadeUpWorkload withPass(TimedPass newPass) {
        return new MadeUpWorkload(preset, shape, type, options, keys, newPass);
    }

    MadeUpWorkload in(Preset newPreset) {
        return new MadeUpWorkload(newPreset.toString(), shape, type, options, keys, pass);
    }

    @Override
    public Inputs outline() {
        Inputs inputs = unmasked(Source.PLACEHOLDERS);
        return keys.isMasked() ? inputs.withMask(Tensor.placeholder(DataType.BOOL, scoreShape())) : inputs;
    }

    @Override
    public Inputs inputs(Source source, MadeUpData data) {
        Inputs inputs = unmasked(source);
        return keys.isMasked() ? inputs.withMask(data.mask(keys.mask(), scoreShape())) : inputs;
    }

    /** Returns 4·B·H·Lq·Lk·D for forward, times the share of the scores that is visible. */
    @Override
    public double flops() {
        return 4 * shape.scores() * shape.headSize() * visibleShare() * pass.work();
    }

    @Override
    public double bytes() {
        long seen = Band.of(options)
                .keysSeenBy(sequence(), new Range(0, shape.length()))
                .length();
        double rows = (double) shape.heads() * shape.length() + (double) shape.kvHeads() * seen;
        double forward = 2 * rows * shape.batch() * shape.headSize() * type.bytes();
        double mask = keys.isMasked() ? shape.scores() : 0;
        return switch (pass) {
            case FORWARD -> forward + mask;
            case BACKWARD -> 2 * forward;
            case BOTH -> 3 * forward + mask;
        };
    }

    @Override
    public String label() {
        List<String> words = new ArrayList<>(List.of(type.toString(), shape.toString()));
        words.addAll(new Meaning(options).words());
        words.add(keys.isMasked() ? "mask=" + keys.mask() : "");
        words.add(keys.isPaged() ? "page-size=" + keys.pageSize() : "");
        return words.stream().filter(word -> !word.isEmpty()).collect(Collectors.joining(" "));
    }

    @Override
    public Row row() {
        return shape.row()
                .with(new Meaning(options).row())
                .with(Field.WORKLOAD, label())
                .with(Field.PRESET, preset)
                .with(Field.PASS, pass)
                .with(Field.DTYPE, type)
                .with(Field.PAGE_SIZE, keys.pageSize())
                .with(Field.MASK, keys.mask())
                .with(Field.FLOPS, Math.round(flops()))
                .with(Field.BYTES, Math.round(bytes()));
    }

    /** By custom, a causal square counts as exactly half, and so does a mask. */
    private double visibleShare() {
        double masked = keys.isMasked() ? 0.5 : 1;
        if (options.isCausal()
                && !new Meaning(options).hasWindow()
                && sequence().offset() == 0
                && shape.length() == shape.kvLength()) {
            return keys.mask() == MaskPattern.RANDOM ? 0.25 : 0.5;
        }
        Band band = Band.of(options);
        Sequence sequence = sequence();
        long visible = LongStream.range(0, shape.length())
                .map(query ->
                        band.keysSeenBy(sequence, new Range(query, query + 1)).length())
                .sum();
        return masked * visible / shape.length() / shape.kvLength();
    }

    private Inputs unmasked(Source source) {
        long pagesEach = keys.isPaged() ? Math.ceilDiv(shape.kvLength(), keys.pageSize()) : 1;
        long[] queryRows = rows(shape.batch(), shape.heads(), shape.length());
        long[] keyRows =
                rows(shape.batch() * pagesEach, shape.kvHeads(), keys.isPaged() ? keys.pageSize() : shape.kvLength());
        Inputs inputs = Inputs.of(
                source.make(Slot.Q, type, queryRows),
                source.make(Slot.K, type, keyRows),
                source.make(Slot.V, type, keyRows));
        if (keys.isPaged()) {
            inputs = inputs.withPageTable(scatteredPages(pagesEach))
                    .withKvLengths(Tensor.of(new int[] {shape.kvLength()}).broadcastTo(shape.batch()));
        }
        return pass == TimedPass.FORWARD ? inputs : inputs.withDout(source.make(Slot.DOUT, type, queryRows));
    }

    /** A cache that has been in use has its pages in no order. */
    private Tensor scatteredPages(long pagesEach) {
        List<Integer> pages = new ArrayList<>(IntStream.range(0, Math.toIntExact(shape.batch() * pagesEach))
                .boxed()
                .toList());
        Collections.shuffle(pages, new Random(1));
        return Tensor.of(pages.stream().mapToInt(Integer::intValue).toArray(), shape.batch(), pagesEach);
    }

    private long[] rows(long batch, long heads, long length) {
        return options.layout() == Layout.BHSD
                ? new long[] {batch, heads, length, shape.headSize()}
                : new long[] {batch, length, heads, shape.headSize()};
    }

    private long[] scoreShape() {
        return new long[] {shape.batch(), shape.heads(), shape.length(), shape.kvLength()};
    }

    private Sequence sequence() {
        return Sequences.of(options, 0, shape.length(), 0, shape.kvLength());
    }
}
