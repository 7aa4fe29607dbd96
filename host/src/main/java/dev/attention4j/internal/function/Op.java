package dev.attention4j.internal.function;

/** The operations of an {@link Expr}. Floats are float32, and ints have 32 bits and wrap, as Java's do. */
public enum Op {
    /** Of any type; see {@link Expr#asFloat} and {@link Expr#asInt}. A float may be infinite or NaN. */
    CONSTANT,
    /** The int or float whose bits are word {@link Expr#number} of the run-time arguments. */
    ARGUMENT,
    /** The float product of query and key, times the scale. */
    SCORE,
    /** The pair's element of the bias, as a float. */
    BIAS,
    /** The ALiBi slope of the pair's sequence and head, as a float. */
    SLOPE,
    /** {@code p - j} as a float: exact where it is small, even if p is no int. */
    DISTANCE,
    /** The int index of the sequence in the problem. */
    BATCH,
    /** The int index of the query head in the problem. */
    HEAD,
    /** The int {@code p}: the query's index in its sequence, plus the sequence's offset. */
    POSITION,
    /** The int {@code j}: the key's index in its sequence. */
    KEY,
    /** The element of the float tables, or of the int tables, at an index that always lies within them. */
    READ,

    /** Of two ints or two floats, like the next two. */
    ADD,
    SUBTRACT,
    MULTIPLY,
    /** Of two floats; or of two ints, toward zero, and then never by zero. */
    DIVIDE,
    /** Of an int or a float, like the next. */
    NEGATE,
    ABS,

    /** Of two ints, with the sign of the first, and never by zero. */
    REMAINDER,
    /** Of two ints, like the next. */
    MIN,
    MAX,
    /** Of two ints or two booleans, like the next two. */
    AND,
    OR,
    XOR,
    /** Of an int, by an int from 0 to 31, like the next two. */
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_RIGHT_UNSIGNED,

    /** Of a float, like the next four, to within a few units in the last place. */
    EXP,
    LOG,
    TANH,
    SQRT,
    FLOOR,
    TO_FLOAT,
    /** Java's cast: toward zero, saturating, and 0 for NaN. */
    TO_INT,

    /** Of two ints or two floats, like the next two. All are false if either is NaN. */
    LESS,
    LESS_OR_EQUAL,
    EQUAL,
    /** Whether an int is at least 0 and less than another, which is not negative: one unsigned comparison. */
    INSIDE,
    NOT,
    /** The second operand if the first is true, and else the third: ints or floats. Both may be computed. */
    SELECT
}
