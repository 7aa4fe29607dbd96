package dev.attention4j.internal.cuda.sim;

import static dev.attention4j.internal.cuda.sim.Warp.LANES;

import dev.attention4j.internal.cuda.sim.Instruction.Action;
import dev.attention4j.internal.cuda.sim.Instruction.Address;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.IntBinaryOperator;

/** Loads, stores and copies. An asynchronous copy leaves poison in its target until its thread waits for it. */
final class Accesses {
    /** What one lane does with the bytes at an index. */
    private interface Use {
        void apply(Warp warp, int lane, byte[] bytes, int at);
    }

    private Accesses() {}

    static Optional<Action> decode(Instruction in) {
        String opcode = in.opcode();
        Action action = switch (opcode) {
            case "ld.param.b32" -> {
                int to = in.word(0);
                int offset = in.address(1).offset();
                yield warp -> Arrays.fill(warp.words, to, to + LANES, warp.block.parameters.getInt(offset));
            }
            case "ld.param.b64" -> {
                int to = in.wide(0);
                int offset = in.address(1).offset();
                yield warp -> Arrays.fill(warp.longs, to, to + LANES, warp.block.parameters.getLong(offset));
            }
            case "cp.async.ca.shared.global", "cp.async.cg.shared.global" -> copy(in);
            case "cp.async.commit_group" -> warp -> warp.copies.commit();
            case "prefetch.global.L2" -> access(in, 0, 1, (_, _, _, _) -> {});
            case "cp.async.wait_group" -> await(in.number(0));
            case "red.global.add.u64" -> addLongs(in);
            default -> plain(in);
        };
        return Optional.ofNullable(action);
    }

    private static Action plain(Instruction in) {
        String opcode = in.opcode();
        if (opcode.matches("ld\\.(global|shared)\\..*")) {
            int[] registers = in.words(0);
            int size = size(opcode, registers);
            return access(in, 1, size, (warp, lane, bytes, at) -> {
                for (int n = 0; n < registers.length; n++) {
                    warp.words[registers[n] + lane] = Bytes.get(bytes, at + 4 * n, size);
                }
            });
        }
        if (opcode.matches("(st\\.global|st\\.shared|red\\.global\\.(add|max))\\..*")) {
            int[] registers = in.words(1);
            int size = size(opcode, registers);
            IntBinaryOperator change = opcode.contains("add")
                    ? Accesses::sum
                    : opcode.contains("max") ? Arithmetic::maxUnsigned : (value, _) -> value;
            return access(in, 0, size, (warp, lane, bytes, at) -> {
                for (int n = 0; n < registers.length; n++) {
                    int value = warp.words[registers[n] + lane];
                    Bytes.put(bytes, at + 4 * n, size, change.applyAsInt(value, Bytes.get(bytes, at + 4 * n, size)));
                }
            });
        }
        return null;
    }

    private static Action addLongs(Instruction in) {
        int terms = in.wide(1);
        return access(in, 0, Long.BYTES, (warp, lane, bytes, at) -> {
            ByteBuffer memory = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
            memory.putLong(at, memory.getLong(at) + warp.longs[terms + lane]);
        });
    }

    private static Action access(Instruction in, int operand, int size, Use use) {
        Address address = in.address(operand);
        boolean shared = in.opcode().contains(".shared");
        return warp -> {
            for (int rest = warp.active; rest != 0; rest &= rest - 1) {
                int lane = Integer.numberOfTrailingZeros(rest);
                if (shared) {
                    int where = warp.words[address.register() + lane] + address.offset();
                    use.apply(
                            warp,
                            lane,
                            warp.block.shared.bytes,
                            warp.block.shared.access(warp, where, size, operand == 0));
                } else {
                    long where = warp.longs[address.register() + lane] + address.offset();
                    DeviceMemory.Allocation allocation = warp.block.global.access(where, size);
                    use.apply(warp, lane, allocation.bytes(), allocation.index(where));
                }
            }
        };
    }

    private static Action copy(Instruction in) {
        Address target = in.address(0);
        Address source = in.address(1);
        int size = in.number(2);
        int ignoresSource = in.predicate(3);
        return warp -> {
            SharedMemory shared = warp.block.shared;
            byte[] data = new byte[LANES * size];
            int[] targets = new int[LANES];
            int lanes = warp.active;
            for (int rest = lanes; rest != 0; rest &= rest - 1) {
                int lane = Integer.numberOfTrailingZeros(rest);
                if ((warp.predicates[ignoresSource] >>> lane & 1) == 0) {
                    long from = warp.longs[source.register() + lane] + source.offset();
                    DeviceMemory.Allocation allocation = warp.block.global.access(from, size);
                    System.arraycopy(allocation.bytes(), allocation.index(from), data, lane * size, size);
                }
                targets[lane] = warp.words[target.register() + lane] + target.offset();
                int at = shared.access(warp, targets[lane], size, true);
                Arrays.fill(shared.bytes, at, at + size, Bytes.POISON);
            }
            warp.copies.add(() -> {
                for (int rest = lanes; rest != 0; rest &= rest - 1) {
                    int lane = Integer.numberOfTrailingZeros(rest);
                    System.arraycopy(
                            data, lane * size, shared.bytes, shared.access(warp, targets[lane], size, true), size);
                }
            });
        };
    }

    private static Action await(int newest) {
        return warp -> warp.copies.await(newest);
    }

    private static int size(String opcode, int[] registers) {
        return opcode.endsWith(".u8") ? 1 : opcode.endsWith(".u16") ? 2 : 4 * registers.length;
    }

    static int sum(int a, int b) {
        return Float.floatToRawIntBits(Float.intBitsToFloat(a) + Float.intBitsToFloat(b));
    }
}
