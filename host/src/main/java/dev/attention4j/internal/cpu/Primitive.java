package dev.attention4j.internal.cpu;

/**
 * The operations to which a score program is lowered: those that give the same bits in vector and in scalar code. Most
 * bear the names of their {@code VectorOperators}.
 */
enum Primitive {
    CONSTANT,
    /** What the caller has put in a register. */
    INPUT,
    /** An element of the tables. */
    READ,
    /** Its operand, as a value of its own. */
    COPY,
    /** The bits of a float as an int, or the reverse. */
    REINTERPRET,
    ADD,
    SUB,
    MUL,
    /** Of floats only. */
    DIV,
    FMA,
    NEG,
    ABS,
    SQRT,
    /** Of ints only, like the next. */
    MIN,
    MAX,
    AND,
    OR,
    XOR,
    LSHL,
    ASHR,
    LSHR,
    I2F,
    F2I,
    LT,
    LE,
    EQ,
    /** Of a boolean. */
    NOT,
    SELECT
}
