package dev.attention4j.internal.cpu;

import dev.attention4j.internal.function.Expr;
import java.util.Arrays;
import java.util.List;

/** A 32-bit value of a lowered score program: a {@link Primitive} of other words. Equal only to itself. */
final class Word {
    /** What a word differs by, and so how often it is computed. */
    enum Level {
        /** Nothing. Such words are computed with those of the rows. */
        UNIFORM,
        ROW,
        COLUMN,
        PAIR;

        Level and(Level other) {
            return this == UNIFORM || this == other ? other : other == UNIFORM ? this : PAIR;
        }
    }

    final Primitive op;
    final Expr.Type type;
    final Level level;
    final List<Word> operands;

    /** Those of a constant. */
    final int bits;

    private Word(Primitive op, Expr.Type type, Level level, int bits, Word... operands) {
        this.op = op;
        this.type = type;
        this.level = level;
        this.bits = bits;
        this.operands = List.of(operands);
    }

    static Word of(int value) {
        return new Word(Primitive.CONSTANT, Expr.Type.INT, Level.UNIFORM, value);
    }

    static Word of(float value) {
        return new Word(Primitive.CONSTANT, Expr.Type.FLOAT, Level.UNIFORM, Float.floatToRawIntBits(value));
    }

    static Word input(Expr.Type type, Level level) {
        return new Word(Primitive.INPUT, type, level, 0);
    }

    /** Returns a word whose type is that of its last operand. */
    static Word apply(Primitive op, Word... operands) {
        return apply(op, operands[operands.length - 1].type, operands);
    }

    static Word apply(Primitive op, Expr.Type type, Word... operands) {
        Level level = Arrays.stream(operands).map(it -> it.level).reduce(Level.UNIFORM, Level::and);
        return new Word(op, type, level, 0, operands);
    }

    /** Returns a copy for every pair. */
    Word spread() {
        return new Word(Primitive.COPY, type, Level.PAIR, 0, this);
    }

    Word plus(Word other) {
        return apply(Primitive.ADD, this, other);
    }

    Word minus(Word other) {
        return apply(Primitive.SUB, this, other);
    }

    Word times(Word other) {
        return apply(Primitive.MUL, this, other);
    }

    Word over(Word other) {
        return apply(Primitive.DIV, this, other);
    }

    Word fma(Word factor, Word addend) {
        return apply(Primitive.FMA, this, factor, addend);
    }

    Word abs() {
        return apply(Primitive.ABS, this);
    }

    Word and(Word other) {
        return apply(Primitive.AND, this, other);
    }

    Word or(Word other) {
        return apply(Primitive.OR, this, other);
    }

    Word shiftLeft(int count) {
        return apply(Primitive.LSHL, this, of(count));
    }

    Word shiftRight(int count) {
        return apply(Primitive.ASHR, this, of(count));
    }

    Word toFloat() {
        return apply(Primitive.I2F, Expr.Type.FLOAT, this);
    }

    Word toInt() {
        return apply(Primitive.F2I, Expr.Type.INT, this);
    }

    Word reinterpreted() {
        return apply(Primitive.REINTERPRET, type == Expr.Type.FLOAT ? Expr.Type.INT : Expr.Type.FLOAT, this);
    }

    Word less(Word other) {
        return apply(Primitive.LT, Expr.Type.BOOL, this, other);
    }

    Word atMost(Word other) {
        return apply(Primitive.LE, Expr.Type.BOOL, this, other);
    }

    Word isEqual(Word other) {
        return apply(Primitive.EQ, Expr.Type.BOOL, this, other);
    }

    Word select(Word ifTrue, Word ifFalse) {
        return apply(Primitive.SELECT, this, ifTrue, ifFalse);
    }
}
