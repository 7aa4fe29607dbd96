package dev.attention4j.internal.cuda.sim;

import static dev.attention4j.internal.cuda.sim.Warp.LANES;

import dev.attention4j.DataType;
import dev.attention4j.internal.cuda.sim.Instruction.Action;
import dev.attention4j.internal.cuda.sim.Instruction.Address;
import java.util.Optional;

/** {@code ldmatrix} and {@code mma.sync}. In an 8×8 matrix, lane n holds row n / 4, columns 2 (n % 4) and the next. */
final class Matrices {
    private Matrices() {}

    static Optional<Action> decode(Instruction in) {
        return Optional.ofNullable(
                switch (in.opcode()) {
                    case "ldmatrix.sync.aligned.m8n8.x4.shared.b16", "ldmatrix.sync.aligned.m8n8.x2.shared.b16" ->
                        load(in, false);
                    case "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16",
                            "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16" -> load(in, true);
                    case "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
                            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32" -> multiply(in, DataType.FLOAT16);
                    case "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32" -> multiply(in, DataType.BFLOAT16);
                    default -> null;
                });
    }

    private static Action load(Instruction in, boolean transposed) {
        int[] registers = in.words(0);
        Address address = in.address(1);
        int[] rows = new int[LANES];
        return warp -> {
            SharedMemory shared = warp.block.shared;
            for (int lane = 0; lane < LANES; lane++) {
                rows[lane] = shared.access(warp, warp.words[address.register() + lane] + address.offset(), 16, false);
            }
            for (int matrix = 0; matrix < registers.length; matrix++) {
                requireDistinctBanks(rows, 8 * matrix);
                for (int lane = 0; lane < LANES; lane++) {
                    int row = lane / 4;
                    int column = 2 * (lane % 4);
                    warp.words[registers[matrix] + lane] = transposed
                            ? Bytes.get(shared.bytes, rows[8 * matrix + column] + 2 * row, 2)
                                    | Bytes.get(shared.bytes, rows[8 * matrix + column + 1] + 2 * row, 2) << 16
                            : Bytes.get(shared.bytes, rows[8 * matrix + row] + 2 * column, 4);
                }
            }
        };
    }

    /** A conflict is no fault on a card, but our layout promises that there is none. */
    private static void requireDistinctBanks(int[] rows, int first) {
        int banks = 0;
        for (int row = first; row < first + 8; row++) {
            banks |= 1 << (rows[row] / 16 % 8);
        }
        if (banks != 0xFF) {
            throw new IllegalStateException("a bank conflict");
        }
    }

    private static Action multiply(Instruction in, DataType type) {
        int[] to = in.words(0);
        int[] a = in.words(1);
        int[] b = in.words(2);
        int[] c = in.words(3);
        return warp -> {
            double[] left = warp.block.leftFactor;
            double[] right = warp.block.rightFactor;
            for (int part = 0; part < a.length; part++) {
                unpack(warp, a[part], type, left, part % 2 * 8 * 16 + part / 2 * 8);
            }
            for (int part = 0; part < b.length; part++) {
                unpack(warp, b[part], type, right, part * 8);
            }
            for (int lane = 0; lane < LANES; lane++) {
                int row = lane / 4 * 16;
                int column = lane % 4 * 2 * 16;
                double topLeft = warp.real(c[0] + lane);
                double topRight = warp.real(c[1] + lane);
                double bottomLeft = warp.real(c[2] + lane);
                double bottomRight = warp.real(c[3] + lane);
                for (int k = 0; k < 8 * b.length; k++) {
                    topLeft += left[row + k] * right[column + k];
                    topRight += left[row + k] * right[column + 16 + k];
                    bottomLeft += left[row + 8 * 16 + k] * right[column + k];
                    bottomRight += left[row + 8 * 16 + k] * right[column + 16 + k];
                }
                warp.words[to[0] + lane] = towardZero(topLeft);
                warp.words[to[1] + lane] = towardZero(topRight);
                warp.words[to[2] + lane] = towardZero(bottomLeft);
                warp.words[to[3] + lane] = towardZero(bottomRight);
            }
        };
    }

    /** The tensor cores round their sums in this way. */
    private static int towardZero(double sum) {
        return Float.floatToRawIntBits((float) Double.longBitsToDouble(Double.doubleToRawLongBits(sum) & -1L << 29));
    }

    /** Writes an 8×8 matrix into one whose rows have 16 elements. */
    private static void unpack(Warp warp, int register, DataType type, double[] matrix, int corner) {
        for (int lane = 0; lane < LANES; lane++) {
            int at = corner + lane / 4 * 16 + lane % 4 * 2;
            matrix[at] = Arithmetic.widen(type, warp.words[register + lane]);
            matrix[at + 1] = Arithmetic.widen(type, warp.words[register + lane] >>> 16);
        }
    }
}
