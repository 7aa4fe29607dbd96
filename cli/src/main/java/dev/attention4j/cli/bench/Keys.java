package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.memory.Elements;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * How the keys of a made-up problem are masked and stored.
 *
 * @param pageSize 0 for contiguous keys
 * @param type that of k and v, unless it is that of q
 * @param scales counts only in 8 bits
 * @param valueSize present if the values are the start of each key
 * @param step present if queries are packed, and each sequence has its own lengths
 */
public record Keys(
        MaskPattern mask,
        int pageSize,
        Optional<DataType> type,
        ScaleKind scales,
        OptionalInt valueSize,
        Optional<MixedStep> step) {
    static final Keys PLAIN =
            new Keys(MaskPattern.NONE, 0, Optional.empty(), ScaleKind.TENSOR, OptionalInt.empty(), Optional.empty());

    public Keys {
        if (pageSize < 0) {
            throw new IllegalArgumentException("the page size must be positive, or 0 for none, but is " + pageSize);
        }
        scales = type.filter(Elements::isQuantized).isPresent() ? scales : ScaleKind.TENSOR;
    }

    public Keys withMask(MaskPattern other) {
        return new Keys(other, pageSize, type, scales, valueSize, step);
    }

    public Keys withPageSize(int other) {
        return new Keys(mask, other, type, scales, valueSize, step);
    }

    public Keys withType(DataType other) {
        return new Keys(mask, pageSize, Optional.of(other), scales, valueSize, step);
    }

    public Keys withScales(ScaleKind other) {
        return new Keys(mask, pageSize, type, other, valueSize, step);
    }

    public Keys withValueSize(int size) {
        return new Keys(mask, pageSize, type, scales, OptionalInt.of(size), step);
    }

    public Keys withStep(MixedStep other) {
        return new Keys(mask, pageSize, type, scales, valueSize, Optional.of(other));
    }

    /** Forgets a type that is that of q, so that one problem has one label. */
    Keys under(DataType queries) {
        return new Keys(mask, pageSize, type.filter(own -> own != queries), scales, valueSize, step);
    }

    boolean isMasked() {
        return mask != MaskPattern.NONE;
    }

    boolean isPaged() {
        return pageSize > 0;
    }

    boolean isQuantized() {
        return type.filter(Elements::isQuantized).isPresent();
    }

    List<String> words() {
        List<String> words = new ArrayList<>();
        words.add(isMasked() ? "mask=" + mask : "");
        words.add(isPaged() ? "page-size=" + pageSize : "");
        type.ifPresent(own -> words.add("kv-dtype=" + own));
        words.add(scales == ScaleKind.TENSOR ? "" : "kv-scales=" + scales);
        valueSize.ifPresent(size -> words.add("value-size=" + size));
        step.ifPresent(own -> words.add("step=" + own));
        words.removeIf(String::isEmpty);
        return words;
    }

    Row row() {
        Row row = Row.EMPTY.with(Field.PAGE_SIZE, pageSize).with(Field.MASK, mask);
        row = type.isPresent() ? row.with(Field.KV_DTYPE, type.get()) : row;
        row = isQuantized() ? row.with(Field.KV_SCALES, scales) : row;
        row = valueSize.isPresent() ? row.with(Field.VALUE_SIZE, valueSize.getAsInt()) : row;
        return step.isPresent() ? row.with(Field.STEP, step.get().text()) : row;
    }
}
