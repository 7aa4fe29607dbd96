package dev.attention4j.internal.cuda.sim;

import static dev.attention4j.internal.cuda.sim.Warp.LANES;

import dev.attention4j.DataType;
import dev.attention4j.internal.cuda.sim.Instruction.Action;
import dev.attention4j.internal.cuda.sim.Instruction.Address;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;

/**
 * {@code stmatrix} and {@code wgmma}, of which each warp computes its own 16 rows. A product checks that it may read its
 * factors when it starts, but reads them and writes its sums only when it is awaited.
 */
final class WarpgroupMatrices {
    private static final int DEPTH = 16;
    private static final int CHUNK = 8;

    /** Finds a factor when its product starts. The result reads it, with the summed axis as the outer one. */
    private interface Factor extends Function<Warp, Supplier<float[][]>> {}

    private WarpgroupMatrices() {}

    static Optional<Action> decode(Instruction in) {
        Action action = switch (in.opcode()) {
            case "stmatrix.sync.aligned.m8n8.x4.shared.b16" -> store(in.address(0), in.words(1));
            case "mov.b64" -> {
                int to = in.wide(0);
                int[] halves = in.words(1);
                yield warp -> warp.setLongs(
                        to,
                        lane -> (long) warp.words[halves[1] + lane] << 32
                                | Integer.toUnsignedLong(warp.words[halves[0] + lane]));
            }
            case "wgmma.fence.sync.aligned" -> Warp::requireProxyFence;
            case "wgmma.commit_group.sync.aligned" -> warp -> warp.products.commit();
            case "wgmma.wait_group.sync.aligned" -> {
                int newest = in.number(0);
                yield warp -> warp.products.await(newest);
            }
            default -> in.opcode().startsWith("wgmma.mma_async") ? multiply(in) : null;
        };
        return Optional.ofNullable(action);
    }

    private static Action store(Address address, int[] registers) {
        return warp -> {
            warp.owesProxyFence = true;
            for (int row = 0; row < LANES; row++) {
                int at = warp.block.shared.access(
                        warp, warp.words[address.register() + row] + address.offset(), 16, true);
                for (int pair = 0; pair < 4; pair++) {
                    Bytes.put(
                            warp.block.shared.bytes,
                            at + 4 * pair,
                            4,
                            warp.words[registers[row / 8] + row % 8 * 4 + pair]);
                }
            }
        };
    }

    private static Action multiply(Instruction in) {
        DataType type = in.opcode().endsWith("bf16") ? DataType.BFLOAT16 : DataType.FLOAT16;
        int[] sums = in.words(0);
        boolean adds = in.number(3) == 1;
        Factor left = in.text(1).startsWith("{")
                ? inRegisters(type, in.words(1))
                : inSharedMemory(type, in.wide(1), in.number(6) == 1, 16, warp -> warp.number % 4 * 16);
        Factor right = inSharedMemory(type, in.wide(2), in.number(in.operandCount() - 1) == 1, 2 * sums.length, _ -> 0);
        return warp -> {
            Supplier<float[][]> lefts = left.apply(warp);
            Supplier<float[][]> rights = right.apply(warp);
            warp.products.add(() -> accumulate(warp, sums, adds, lefts.get(), rights.get()));
        };
    }

    private static void accumulate(Warp warp, int[] sums, boolean adds, float[][] left, float[][] right) {
        float[] products = new float[2 * sums.length];
        for (int row = 0; row < 16; row++) {
            Arrays.fill(products, 0);
            for (int k = 0; k < DEPTH; k++) {
                addMultiple(products, left[k][row], right[k]);
            }
            for (int column = 0; column < products.length; column++) {
                int at = sums[column / 8 * 4 + row / 8 * 2 + column % 2] + row % 8 * 4 + column % 8 / 2;
                warp.words[at] = Float.floatToRawIntBits(products[column] + (adds ? warp.real(at) : 0));
            }
        }
    }

    private static void addMultiple(float[] sums, float factor, float[] terms) {
        for (int n = 0; n < sums.length; n++) {
            sums[n] += factor * terms[n];
        }
    }

    private static Factor inRegisters(DataType type, int[] parts) {
        return warp -> () -> {
            float[][] values = new float[DEPTH][16];
            for (int k = 0; k < DEPTH; k++) {
                for (int row = 0; row < 16; row++) {
                    int pair = warp.words[parts[k / 8 * 2 + row / 8] + row % 8 * 4 + k % 8 / 2];
                    values[k][row] = Arithmetic.widen(type, pair >>> (k % 2 * 16));
                }
            }
            return values;
        };
    }

    /** {@code size} rows of a left factor, or columns of a right one, from the {@code first} on. */
    private static Factor inSharedMemory(
            DataType type, int register, boolean transposed, int size, ToIntFunction<Warp> first) {
        return warp -> {
            long descriptor = warp.longs[register];
            if (descriptor >>> 46 != 1 << 16) {
                throw new IllegalStateException("only the 128-byte swizzle is simulated");
            }
            SharedMemory shared = warp.block.shared;
            int from = first.applyAsInt(warp);
            shared.access(warp, address(descriptor, transposed, from, 0), 2 * CHUNK, false);
            return () -> {
                float[][] values = new float[DEPTH][size];
                for (int k = 0; k < DEPTH; k += transposed ? 1 : CHUNK) {
                    for (int n = 0; n < size; n += transposed ? CHUNK : 1) {
                        int at = shared.access(warp, address(descriptor, transposed, from + n, k), 2 * CHUNK, false);
                        for (int e = 0; e < CHUNK; e++) {
                            values[transposed ? k : k + e][transposed ? n + e : n] =
                                    Arithmetic.widen(type, Bytes.get(shared.bytes, at + 2 * e, 2));
                        }
                    }
                }
                return values;
            };
        };
    }

    /** The PTX manual's canonical layouts: K-major, or MN-major if transposed. */
    private static int address(long descriptor, boolean transposed, int n, int k) {
        int start = field(descriptor, 0);
        int leading = field(descriptor, 16);
        int stride = field(descriptor, 32);
        int offset = transposed
                ? n / 64 * leading + n % 64 * 2 + k / 8 * stride + k % 8 * 128
                : n / 8 * stride + n % 8 * 128 + k * 2;
        return SharedMemory.swizzled(start + offset);
    }

    private static int field(long descriptor, int bit) {
        return (int) (descriptor >>> bit & 0x3FFF) * 16;
    }
}
