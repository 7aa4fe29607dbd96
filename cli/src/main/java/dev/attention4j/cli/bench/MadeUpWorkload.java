package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.problem.Band;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Sequences;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * A made-up problem and the pass to time.
 *
 * @param preset the name of the preset that it comes from, or an empty string
 */
public record MadeUpWorkload(String preset, Shape shape, DataType type, Options options, Keys keys, TimedPass pass)
        implements Workload {
    public MadeUpWorkload {
        keys = keys.under(type);
        shape = keys.step().isPresent() ? keys.step().get().resize(shape) : shape;
    }

    public static MadeUpWorkload of(Shape shape, DataType type, Options options) {
        return new MadeUpWorkload("", shape, type, options, Keys.PLAIN, TimedPass.FORWARD);
    }

    public MadeUpWorkload withShape(UnaryOperator<Shape> change) {
        return new MadeUpWorkload(preset, change.apply(shape), type, options, keys, pass);
    }

    /** An 8-bit type is that of the keys and values, under bf16 queries. */
    public MadeUpWorkload withType(DataType newType) {
        return newType.isFloat()
                ? new MadeUpWorkload(preset, shape, newType, options, keys, pass)
                : withType(DataType.BFLOAT16).withKeys(own -> own.withType(newType));
    }

    @Override
    public MadeUpWorkload withOptions(UnaryOperator<Options> change) {
        return new MadeUpWorkload(preset, shape, type, change.apply(options), keys, pass);
    }

    public MadeUpWorkload withKeys(UnaryOperator<Keys> change) {
        return new MadeUpWorkload(preset, shape, type, options, change.apply(keys), pass);
    }

    public MadeUpWorkload withPass(TimedPass newPass) {
        return new MadeUpWorkload(preset, shape, type, options, keys, newPass);
    }

    MadeUpWorkload in(Preset newPreset) {
        return new MadeUpWorkload(newPreset.toString(), shape, type, options, keys, pass);
    }

    @Override
    public Inputs outline() {
        Inputs inputs = new MadeUpInputs(this, Source.PLACEHOLDERS).make();
        return keys.isMasked() ? inputs.withMask(Tensor.placeholder(DataType.BOOL, scoreShape())) : inputs;
    }

    @Override
    public Inputs inputs(Source source, MadeUpData data) {
        Inputs inputs = new MadeUpInputs(this, source).make();
        return keys.isMasked() ? inputs.withMask(data.mask(keys.mask(), scoreShape())) : inputs;
    }

    /** Returns 2·(D + Dv) for each visible score in forward. */
    @Override
    public double flops() {
        return 2 * visibleScores() * ((double) shape.headSize() + valueSize()) * pass.work();
    }

    @Override
    public double bytes() {
        double keyRow = ((double) shape.headSize() + (keys.valueSize().isPresent() ? 0 : valueSize()))
                        * keyType().bytes()
                + (keys.scales() == ScaleKind.TOKEN ? 2 * Float.BYTES : 0);
        double queryRow = ((double) shape.headSize() + valueSize()) * type.bytes();
        double forward = overSequences(sequence -> queryRow * shape.heads() * (double) sequence.queryLength()
                + keyRow * shape.kvHeads() * (double) keysSeenBy(sequence, 0, sequence.queryLength()));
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
        words.addAll(keys.words());
        return String.join(" ", words);
    }

    @Override
    public Row row() {
        return shape.row()
                .with(new Meaning(options).row())
                .with(Field.WORKLOAD, label())
                .with(Field.PRESET, preset)
                .with(Field.PASS, pass)
                .with(Field.DTYPE, type)
                .with(keys.row())
                .with(Field.FLOPS, Math.round(flops()))
                .with(Field.BYTES, Math.round(bytes()));
    }

    DataType keyType() {
        return keys.type().orElse(type);
    }

    int valueSize() {
        return keys.valueSize().orElse(shape.headSize());
    }

    List<MixedStep.Member> members() {
        return keys.step()
                .map(MixedStep::members)
                .orElse(Collections.nCopies(shape.batch(), new MixedStep.Member(shape.length(), shape.kvLength())));
    }

    /** By custom, a causal square counts as exactly half, and so does a mask. */
    private double visibleScores() {
        if (options.visible().isPresent()) {
            Inputs unmasked = new MadeUpInputs(this, Source.PLACEHOLDERS).make();
            return (keys.isMasked() ? 0.5 : 1)
                    * Effort.visibleScores(Call.of(unmasked, options.withEngine(Engine.AUTO), Set.of())
                            .problem());
        }
        return shape.heads()
                * overSequences(sequence -> {
                    long length = sequence.queryLength();
                    if (options.isCausal()
                            && !new Meaning(options).hasWindow()
                            && sequence.offset() == 0
                            && length == sequence.keyLength()) {
                        return (keys.mask() == MaskPattern.RANDOM ? 0.25 : 0.5) * (double) length * (double) length;
                    }
                    long visible = LongStream.range(0, length)
                            .map(query -> keysSeenBy(sequence, query, query + 1))
                            .sum();
                    return (keys.isMasked() ? 0.5 : 1) * (double) visible;
                });
    }

    /** Sums something over the sequences, and works it out once for those that are alike. */
    private double overSequences(ToDoubleFunction<Sequence> each) {
        Map<MixedStep.Member, Long> counts = keys.step().isEmpty()
                ? Map.of(members().getFirst(), (long) shape.batch())
                : members().stream().collect(Collectors.groupingBy(Function.identity(), Collectors.counting()));
        return counts.entrySet().stream()
                .mapToDouble(alike -> (double) alike.getValue()
                        * each.applyAsDouble(Sequences.of(
                                options,
                                0,
                                alike.getKey().queries(),
                                0,
                                alike.getKey().keys())))
                .sum();
    }

    private long keysSeenBy(Sequence sequence, long from, long to) {
        return Band.of(options).keysSeenBy(sequence, new Range(from, to)).length();
    }

    private long[] scoreShape() {
        return new long[] {shape.batch(), shape.heads(), shape.length(), shape.kvLength()};
    }
}
