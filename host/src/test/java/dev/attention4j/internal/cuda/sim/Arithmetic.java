package dev.attention4j.internal.cuda.sim;

import static dev.attention4j.internal.cuda.sim.Warp.LANES;

import dev.attention4j.DataType;
import dev.attention4j.internal.cuda.sim.Instruction.Action;
import java.util.Optional;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntBinaryOperator;
import java.util.function.IntPredicate;
import java.util.function.LongBinaryOperator;

/** The instructions in which each lane computes by itself. None of them is ever guarded. */
final class Arithmetic {

    private interface Test {
        boolean holds(int a, int b);
    }

    private interface Ternary {
        int apply(int a, int b, int c);
    }

    private Arithmetic() {}

    static Optional<Action> decode(Instruction in) {
        return Optional.ofNullable(integers(in))
                .or(() -> Optional.ofNullable(floats(in)))
                .or(() -> Optional.ofNullable(longs(in)))
                .or(() -> Optional.ofNullable(predicates(in)));
    }

    /** The value of a 16-bit element in the low half of a word. */
    static float widen(DataType type, int bits) {
        return type == DataType.FLOAT16 ? Float.float16ToFloat((short) bits) : Float.intBitsToFloat(bits << 16);
    }

    private static Action integers(Instruction in) {
        return switch (in.opcode()) {
            case "mov.b32", "mov.u32" -> in.text(0).startsWith("{") ? unpack(in) : move(in);
            case "add.s32" -> words(in, (a, b) -> a + b);
            case "sub.s32" -> words(in, (a, b) -> a - b);
            case "mul.lo.s32" -> words(in, (a, b) -> a * b);
            case "div.s32" -> words(in, (a, b) -> a / b);
            case "abs.s32" -> words(in, (a, _) -> Math.abs(a));
            case "min.s32" -> words(in, Math::min);
            case "max.s32" -> words(in, Math::max);
            case "max.u32" -> words(in, Arithmetic::maxUnsigned);
            case "and.b32" -> words(in, (a, b) -> a & b);
            case "or.b32" -> words(in, (a, b) -> a | b);
            case "xor.b32" -> words(in, (a, b) -> a ^ b);
            case "not.b32" -> words(in, (a, _) -> ~a);
            case "shl.b32" -> words(in, (a, b) -> b >>> 5 == 0 ? a << b : 0);
            case "shr.u32" -> words(in, (a, b) -> b >>> 5 == 0 ? a >>> b : 0);
            case "shr.s32" -> words(in, (a, b) -> a >> b);
            case "cvt.pack.sat.s16.s32" -> words(in, (high, low) -> saturated(high) << 16 | saturated(low));
            case "prmt.b32" -> ternary(in, Arithmetic::permuted);
            case "clz.b32" -> words(in, (a, _) -> Integer.numberOfLeadingZeros(a));
            case "brev.b32" -> words(in, (a, _) -> Integer.reverse(a));
            case "selp.b32" -> select(in);
            default -> null;
        };
    }

    /** A sum or product of floats is exact enough in a double to be rounded once more. */
    private static Action floats(Instruction in) {
        return switch (in.opcode()) {
            case "add.rn.f32" -> reals(in, (a, b) -> a + b);
            case "sub.rn.f32" -> reals(in, (a, b) -> a - b);
            case "mul.rn.f32" -> reals(in, (a, b) -> a * b);
            case "max.f32" -> reals(in, (a, b) -> a > b || Double.isNaN(b) ? a : b);
            case "min.f32" -> reals(in, (a, b) -> a < b || Double.isNaN(b) ? a : b);
            case "div.rn.f32", "div.full.f32" -> reals(in, (a, b) -> a / b);
            case "sqrt.approx.f32" -> reals(in, (a, _) -> Math.sqrt(a));
            case "cvt.rzi.s32.f32" -> words(in, (a, _) -> (int) real(a));
            case "cvt.rn.f16x2.e4m3x2" -> words(in, (a, _) -> fromE4m3(a >>> 8) << 16 | fromE4m3(a));
            case "cvt.rmi.f32.f32" -> reals(in, (a, _) -> Math.floor(a));
            case "lg2.approx.f32" -> reals(in, (a, _) -> Math.log(a) / Math.log(2));
            case "abs.f32" -> reals(in, (a, _) -> Math.abs(a));
            case "neg.f32" -> reals(in, (a, _) -> -a);
            case "ex2.approx.ftz.f32" -> reals(in, (a, _) -> flush(Math.exp(a * Math.log(2))));
            case "lg2.approx.ftz.f32" -> reals(in, (a, _) -> Math.log(flush(a)) / Math.log(2));
            case "rcp.approx.ftz.f32" -> reals(in, (a, _) -> flush(1 / flush(a)));
            case "fma.rn.f32" -> ternary(in, (a, b, c) -> bits(Math.fma(real(a), real(b), real(c))));
            case "fma.rn.f16x2" ->
                ternary(in, (a, b, c) -> halfFma(a >>> 16, b >>> 16, c >>> 16) << 16 | halfFma(a, b, c));
            case "cvt.rn.f32.s32" -> words(in, (a, _) -> bits((float) a));
            case "cvt.f32.f16" -> words(in, (a, _) -> bits(widen(DataType.FLOAT16, a)));
            case "cvt.rn.f16.f32" -> words(in, (a, _) -> half(a));
            case "cvt.rn.f16x2.f32" -> words(in, (high, low) -> half(high) << 16 | half(low));
            case "cvt.rn.bf16x2.f32" -> words(in, (high, low) -> brainFloat(high) << 16 | brainFloat(low));
            default -> null;
        };
    }

    private static Action longs(Instruction in) {
        return switch (in.opcode()) {
            case "add.s64" -> wides(in, (a, b) -> a + b);
            case "mul.lo.s64" -> wides(in, (a, b) -> a * b);
            case "xor.b64" -> wides(in, (a, b) -> a ^ b);
            case "mul.wide.u32" -> widening(in, (a, b) -> a * b);
            case "cvt.u64.u32" -> widening(in, (a, _) -> a);
            case "cvt.s64.s32" -> widening(in, (a, _) -> (int) a);
            case "cvt.rn.f32.s64" -> {
                int to = in.word(0);
                int from = in.wide(1);
                yield warp -> warp.setWords(to, lane -> bits((float) warp.longs[from + lane]));
            }
            case "shr.u64" -> {
                int to = in.wide(0);
                int from = in.wide(1);
                int places = in.word(2);
                yield warp -> warp.setLongs(to, lane -> warp.longs[from + lane] >>> warp.words[places + lane]);
            }
            case "cvt.u32.u64" -> {
                int to = in.word(0);
                int from = in.wide(1);
                yield warp -> warp.setWords(to, lane -> (int) warp.longs[from + lane]);
            }
            default -> null;
        };
    }

    private static Action predicates(Instruction in) {
        return switch (in.opcode()) {
            case "setp.lt.s32" -> compare(in, (a, b) -> a < b);
            case "setp.ge.s32" -> compare(in, (a, b) -> a >= b);
            case "setp.eq.s32" -> compare(in, (a, b) -> a == b);
            case "setp.ne.s32" -> compare(in, (a, b) -> a != b);
            case "setp.ge.u32" -> compare(in, (a, b) -> Integer.compareUnsigned(a, b) >= 0);
            case "setp.gt.f32" -> compare(in, (a, b) -> real(a) > real(b));
            case "setp.neu.f32" -> compare(in, (a, b) -> real(a) != real(b));
            case "setp.ge.f32" -> compare(in, (a, b) -> real(a) >= real(b));
            case "setp.eq.f32" -> compare(in, (a, b) -> real(a) == real(b));
            case "xor.pred" -> logic(in, (a, b) -> a ^ b);
            case "and.pred" -> logic(in, (a, b) -> a & b);
            case "or.pred" -> logic(in, (a, b) -> a | b);
            case "not.pred" -> logic(in, (a, _) -> ~a);
            case "setp.ne.s64" -> {
                int to = in.predicate(0);
                int a = in.wide(1);
                int b = in.wide(2);
                yield warp -> warp.predicates[to] = lanes(lane -> warp.longs[a + lane] != warp.longs[b + lane]);
            }
            default -> null;
        };
    }

    private static Action move(Instruction in) {
        int to = in.word(0);
        int from = in.word(1);
        return switch (in.text(1)) {
            case "%ctaid.x" -> warp -> warp.setWords(to, _ -> warp.block.number());
            case "%nctaid.x" -> warp -> warp.setWords(to, _ -> warp.block.count);
            default -> warp -> System.arraycopy(warp.words, from, warp.words, to, LANES);
        };
    }

    /** A 16-bit register is the low half of a word. */
    private static Action unpack(Instruction in) {
        int[] to = in.words(0);
        int from = in.word(1);
        return warp -> {
            warp.setWords(to[0], lane -> warp.words[from + lane] & 0xFFFF);
            warp.setWords(to[1], lane -> warp.words[from + lane] >>> 16);
        };
    }

    /** An operation on one operand gets it twice. */
    private static Action words(Instruction in, IntBinaryOperator operation) {
        int to = in.word(0);
        int a = in.word(1);
        int b = in.word(in.operandCount() - 1);
        return warp -> {
            int[] words = warp.words;
            for (int lane = 0; lane < LANES; lane++) {
                words[to + lane] = operation.applyAsInt(words[a + lane], words[b + lane]);
            }
        };
    }

    private static Action reals(Instruction in, DoubleBinaryOperator operation) {
        int to = in.word(0);
        int a = in.word(1);
        int b = in.word(in.operandCount() - 1);
        return warp -> {
            for (int lane = 0; lane < LANES; lane++) {
                warp.words[to + lane] = bits((float) operation.applyAsDouble(warp.real(a + lane), warp.real(b + lane)));
            }
        };
    }

    private static Action wides(Instruction in, LongBinaryOperator operation) {
        int to = in.wide(0);
        int a = in.wide(1);
        int b = in.wide(2);
        return warp -> warp.setLongs(to, lane -> operation.applyAsLong(warp.longs[a + lane], warp.longs[b + lane]));
    }

    private static Action widening(Instruction in, LongBinaryOperator operation) {
        int to = in.wide(0);
        int a = in.word(1);
        int b = in.word(in.operandCount() - 1);
        return warp -> warp.setLongs(
                to,
                lane -> operation.applyAsLong(
                        Integer.toUnsignedLong(warp.words[a + lane]), Integer.toUnsignedLong(warp.words[b + lane])));
    }

    private static Action ternary(Instruction in, Ternary operation) {
        int to = in.word(0);
        int a = in.word(1);
        int b = in.word(2);
        int c = in.word(3);
        return warp -> {
            for (int lane = 0; lane < LANES; lane++) {
                warp.words[to + lane] =
                        operation.apply(warp.words[a + lane], warp.words[b + lane], warp.words[c + lane]);
            }
        };
    }

    private static Action select(Instruction in) {
        int to = in.word(0);
        int a = in.word(1);
        int b = in.word(2);
        int condition = in.predicate(3);
        return warp -> {
            for (int lane = 0; lane < LANES; lane++) {
                warp.words[to + lane] = warp.words[((warp.predicates[condition] >>> lane & 1) != 0 ? a : b) + lane];
            }
        };
    }

    private static Action compare(Instruction in, Test test) {
        int to = in.predicate(0);
        int a = in.word(1);
        int b = in.word(2);
        return warp -> warp.predicates[to] = lanes(lane -> test.holds(warp.words[a + lane], warp.words[b + lane]));
    }

    private static Action logic(Instruction in, IntBinaryOperator operation) {
        int to = in.predicate(0);
        int a = in.predicate(1);
        int b = in.predicate(in.operandCount() - 1);
        return warp -> warp.predicates[to] = operation.applyAsInt(warp.predicates[a], warp.predicates[b]);
    }

    private static int lanes(IntPredicate holds) {
        int mask = 0;
        for (int lane = 0; lane < LANES; lane++) {
            mask |= holds.test(lane) ? 1 << lane : 0;
        }
        return mask;
    }

    static int maxUnsigned(int a, int b) {
        return Integer.compareUnsigned(a, b) > 0 ? a : b;
    }

    private static int permuted(int low, int high, int selectors) {
        int result = 0;
        for (int n = 0; n < Integer.BYTES; n++) {
            int selector = (selectors >>> (4 * n)) & 7;
            result |= (((selector < 4 ? low : high) >>> (selector % 4 * 8)) & 0xFF) << (8 * n);
        }
        return result;
    }

    private static int fromE4m3(int bits) {
        int exponent = bits >>> 3 & 15;
        float magnitude = (bits & 0x7F) == 0x7F
                ? Float.NaN
                : Math.scalb((bits & 7) + (exponent > 0 ? 8f : 0), Math.max(exponent, 1) - 10);
        return half(bits((bits & 0x80) == 0 ? magnitude : -magnitude));
    }

    private static int saturated(int value) {
        return Math.clamp(value, Short.MIN_VALUE, Short.MAX_VALUE) & 0xFFFF;
    }

    private static int halfFma(int a, int b, int c) {
        return half(bits(Math.fma(widen(DataType.FLOAT16, a), widen(DataType.FLOAT16, b), widen(DataType.FLOAT16, c))));
    }

    private static int half(int bits) {
        return Float.floatToFloat16(real(bits)) & 0xFFFF;
    }

    private static int brainFloat(int bits) {
        return Float.isNaN(real(bits)) ? 0x7FFF : (bits + 0x7FFF + (bits >>> 16 & 1)) >>> 16;
    }

    private static double flush(double value) {
        return Math.abs(value) < Float.MIN_NORMAL ? Math.copySign(0, value) : value;
    }

    private static float real(int bits) {
        return Float.intBitsToFloat(bits);
    }

    private static int bits(float value) {
        return Float.floatToRawIntBits(value);
    }
}
