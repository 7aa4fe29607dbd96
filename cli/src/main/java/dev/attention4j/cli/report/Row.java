package dev.attention4j.cli.report;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/** One result: some fields, each a string, a boolean, a finite number or the times of kernels. Immutable. */
public final class Row {
    public static final Row EMPTY = new Row(new EnumMap<>(Field.class));

    private final EnumMap<Field, Object> values;

    private Row(EnumMap<Field, Object> values) {
        this.values = values;
    }

    /** Sets a field. Any other kind of value becomes its text; NaN and infinity leave the field unset. */
    public Row with(Field field, Object value) {
        var copy = new EnumMap<>(values);
        switch (value) {
            case Double number when !Double.isFinite(number) -> copy.remove(field);
            case Number _, Boolean _, KernelTimes _ -> copy.put(field, value);
            default -> copy.put(field, value.toString());
        }
        return new Row(copy);
    }

    /** Adds the fields of another row, which win over this one's. */
    public Row with(Row other) {
        var copy = new EnumMap<>(values);
        copy.putAll(other.values);
        return new Row(copy);
    }

    public Row without(Field... fields) {
        var copy = new EnumMap<>(values);
        List.of(fields).forEach(copy::remove);
        return new Row(copy);
    }

    public Row only(List<Field> fields) {
        var copy = new EnumMap<>(values);
        copy.keySet().retainAll(fields);
        return new Row(copy);
    }

    public boolean has(Field field) {
        return values.containsKey(field);
    }

    /** Returns a field as it is, or an empty string. */
    public String text(Field field) {
        return String.valueOf(values.getOrDefault(field, ""));
    }

    /** Returns a field with its unit, or an empty string. */
    public String display(Field field) {
        return has(field) ? field.display(values.get(field)) : "";
    }

    public OptionalDouble number(Field field) {
        return values.get(field) instanceof Number n ? OptionalDouble.of(n.doubleValue()) : OptionalDouble.empty();
    }

    Map<Field, Object> values() {
        return values;
    }

    @Override
    public String toString() {
        return values.toString();
    }
}
