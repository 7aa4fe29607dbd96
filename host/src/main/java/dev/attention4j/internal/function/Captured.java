package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Optional;

/** Where a function finds a number or a table. Fields are read anew for each call. */
sealed interface Captured {
    /** Returns it, given what the function has captured. */
    Object in(List<Object> captures);

    /** Returns whether it is the same in every call. */
    boolean isFixed();

    /** Returns its name in messages. */
    String name();

    record Variable(int index, String name) implements Captured {
        @Override
        public Object in(List<Object> captures) {
            Object value = captures.get(index);
            require(value != null, () -> "the function's " + name + " is null");
            return value;
        }

        @Override
        public boolean isFixed() {
            return true;
        }
    }

    /** A field, which has no owner if it is static. */
    record Member(Optional<Captured> owner, Field field) implements Captured {
        @Override
        public Object in(List<Object> captures) {
            try {
                Object value = field.get(owner.map(it -> it.in(captures)).orElse(null));
                require(value != null, () -> "the function's " + name() + " is null");
                return value;
            } catch (IllegalAccessException impossible) {
                throw new AssertionError(impossible);
            }
        }

        @Override
        public boolean isFixed() {
            return Modifier.isFinal(field.getModifiers())
                    && owner.map(Captured::isFixed).orElse(true);
        }

        @Override
        public String name() {
            return field.getName();
        }
    }
}
