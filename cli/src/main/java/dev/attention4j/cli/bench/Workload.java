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
import java.util.Locale;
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
public record Workload(String preset, Shape shape, DataType type, Options options, Keys keys, TimedPass pass) {
    /** Makes q, k, v and dout. */
    public interface Source {
        Source PLACEHOLDERS = (_, type, shape) -> Tensor.placeholder(type, shape);

        Tensor make(Slot slot, DataType type, long... shape);
    }

    public static Workload of(Shape shape, DataType type, Options options) {
        return new Workload("", shape, type, options, Keys.PLAIN, TimedPass.FORWARD);
    }

    public Workload withShape(UnaryOperator<Shape> change) {
        return new Workload(preset, change.apply(shape), type, options, keys, pass);
    }

    public Workload withType(DataType newType) {
        return new Workload(preset, shape, newType, options, keys, pass);
    }

    public Workload withOptions(UnaryOperator<Options> change) {
        return new Workload(preset, shape, type, change.apply(options), keys, pass);
    }

    public Workload withMask(MaskPattern mask) {
        return new Workload(preset, shape, type, options, new Keys(mask, keys.pageSize()), pass);
    }

    public Workload withPageSize(int pageSize) {
        return new Workload(preset, shape, type, options, new Keys(keys.mask(), pageSize), pass);
    }

    public Workload withPass(TimedPass newPass) {
        return new Workload(preset, shape, type, options, keys, newPass);
    }

    Workload in(Preset newPreset) {
        return new Workload(newPreset.toString(), shape, type, options, keys, pass);
    }

    /** Returns the inputs with no elements behind them, which is enough to validate and to plan. */
    public Inputs outline() {
        Inputs inputs = unmasked(Source.PLACEHOLDERS);
        return keys.isMasked() ? inputs.withMask(Tensor.placeholder(DataType.BOOL, scoreShape())) : inputs;
    }

    public Inputs inputs(Source source, MadeUpData data) {
        Inputs inputs = unmasked(source);
        return keys.isMasked() ? inputs.withMask(data.mask(keys.mask(), scoreShape())) : inputs;
    }

    /** Returns 4·B·H·Lq·Lk·D for forward, times the share of the scores that is visible. */
    public double flops() {
        return 4 * shape.scores() * shape.headSize() * visibleShare() * pass.work();
    }

    /** Returns the bytes that must cross between memory and processor: each input and each output, once. */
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

    /** Returns a name that tells it from every other problem, such as {@code bf16 4x32x4096x64 causal}. */
    public String label() {
        List<String> words = new ArrayList<>(List.of(type.toString(), shape.toString()));
        words.add(options.isCausal() ? "causal" : "");
        words.add(hasWindow() ? "window=" + options.windowLeft() + "," + options.windowRight() : "");
        options.queryOffset().ifPresent(offset -> words.add("offset=" + offset));
        options.softcap().ifPresent(cap -> words.add("softcap=" + cap));
        words.add(options.dropout() > 0 ? "dropout=" + options.dropout() : "");
        words.add(options.layout() == Layout.BSHD ? "bshd" : "");
        words.add(keys.isMasked() ? "mask=" + keys.mask() : "");
        words.add(keys.isPaged() ? "page-size=" + keys.pageSize() : "");
        return words.stream().filter(word -> !word.isEmpty()).collect(Collectors.joining(" "));
    }

    public Row row() {
        Row row = Row.EMPTY
                .with(Field.WORKLOAD, label())
                .with(Field.PRESET, preset)
                .with(Field.PASS, pass)
                .with(Field.DTYPE, type)
                .with(Field.BATCH, shape.batch())
                .with(Field.HEADS, shape.heads())
                .with(Field.KV_HEADS, shape.kvHeads())
                .with(Field.LENGTH, shape.length())
                .with(Field.KV_LENGTH, shape.kvLength())
                .with(Field.HEAD_SIZE, shape.headSize())
                .with(Field.CAUSAL, options.isCausal())
                .with(Field.WINDOW_LEFT, options.windowLeft())
                .with(Field.WINDOW_RIGHT, options.windowRight())
                .with(Field.SCALE, options.scale().orElse(Double.NaN))
                .with(Field.SOFTCAP, options.softcap().orElse(Double.NaN))
                .with(Field.DROPOUT, options.dropout())
                .with(Field.LAYOUT, options.layout().name().toLowerCase(Locale.ROOT))
                .with(Field.PAGE_SIZE, keys.pageSize())
                .with(Field.MASK, keys.mask())
                .with(Field.REPEATABLE, options.isRepeatable())
                .with(Field.FLOPS, Math.round(flops()))
                .with(Field.BYTES, Math.round(bytes()));
        return options.queryOffset().isPresent()
                ? row.with(Field.QUERY_OFFSET, sequence().offset())
                : row;
    }

    /** By custom, a causal square counts as exactly half, and so does a mask. */
    private double visibleShare() {
        double masked = keys.isMasked() ? 0.5 : 1;
        if (options.isCausal() && !hasWindow() && sequence().offset() == 0 && shape.length() == shape.kvLength()) {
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

    private boolean hasWindow() {
        return options.windowLeft() != Options.NO_LIMIT || options.windowRight() != Options.NO_LIMIT;
    }
}
