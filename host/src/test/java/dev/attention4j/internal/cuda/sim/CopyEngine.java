package dev.attention4j.internal.cuda.sim;

import dev.attention4j.internal.cuda.TiledTensor;
import dev.attention4j.internal.cuda.TiledTensor.Axis;
import dev.attention4j.internal.cuda.sim.Instruction.Action;
import dev.attention4j.internal.cuda.sim.Instruction.Address;
import dev.attention4j.kernels.ptx.TensorMap;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Hopper's bulk tensor copies, each as late as it may be: a load leaves poison until a warp waits at its barrier, and a
 * store reads its source when its warp waits for it. An address in the parameters is its offset.
 */
final class CopyEngine {
    private static final int RANK = 5;
    private static final int CHUNK = 16;

    /** Sixteen bytes of shared memory, of which the first {@code size} mirror the tensor. If none do, a card still reads the map's start. */
    private record Chunk(int shared, long global, int size) {}

    private CopyEngine() {}

    /** Checks the driver's rules, and returns a map in a form of our own. */
    static byte[] encode(TiledTensor tensor) {
        List<Axis> axes = tensor.axes();
        int rowBytes = 2 * axes.getFirst().box();
        boolean legal = axes.size() == RANK
                && tensor.address() % CHUNK == 0
                && rowBytes == 128
                && axes.stream()
                        .allMatch(axis ->
                                axis.size() > 0 && axis.size() <= 1L << 32 && axis.box() > 0 && axis.box() <= 256)
                && axes.stream()
                        .skip(1)
                        .allMatch(axis -> axis.strideBytes() > 0
                                && axis.strideBytes() % CHUNK == 0
                                && axis.strideBytes() < 1L << 40);
        if (!legal) {
            throw new AssertionError("the driver would not encode " + tensor);
        }
        ByteBuffer map = ByteBuffer.allocate(TensorMap.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        map.putLong(tensor.address());
        axes.forEach(
                axis -> map.putLong(axis.size()).putLong(axis.strideBytes()).putInt(axis.box()));
        return map.array();
    }

    static Optional<Action> decode(Instruction in) {
        Action action = switch (in.opcode()) {
            case "mov.u64", "cvta.param.u64" -> {
                int to = in.wide(0);
                yield warp -> warp.setLongs(to, _ -> 0);
            }
            case "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" ->
                load(chunks(in, 0, 1), in.address(2));
            case "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group" -> store(chunks(in, 1, 0));
            case "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32" ->
                add(in.address(0), in.address(1), in.number(2));
            case "cp.async.bulk.commit_group" -> warp -> warp.stores.commit();
            case "cp.async.bulk.wait_group.read" -> {
                int newest = in.number(0);
                yield warp -> warp.stores.await(newest);
            }
            default -> null;
        };
        return Optional.ofNullable(action);
    }

    private static Action load(Function<Warp, List<Chunk>> box, Address barrier) {
        return warp -> {
            SharedMemory shared = warp.block.shared;
            List<Chunk> chunks = box.apply(warp);
            for (Chunk chunk : chunks) {
                int at = shared.access(warp, chunk.shared, CHUNK, true);
                Arrays.fill(shared.bytes, at, at + CHUNK, Bytes.POISON);
            }
            Handshakes.at(warp, barrier).countCopy(warp, chunks.size() * CHUNK, () -> {
                for (Chunk chunk : chunks) {
                    int at = chunk.shared - SharedMemory.START;
                    Arrays.fill(shared.bytes, at, at + CHUNK, (byte) 0);
                    DeviceMemory.Allocation source = warp.block.global.find(chunk.global, Math.max(1, chunk.size));
                    System.arraycopy(source.bytes(), source.index(chunk.global), shared.bytes, at, chunk.size);
                }
            });
        };
    }

    private static Action store(Function<Warp, List<Chunk>> box) {
        return warp -> {
            warp.requireProxyFence();
            SharedMemory shared = warp.block.shared;
            box.apply(warp).stream()
                    .filter(chunk -> chunk.size > 0)
                    .forEach(chunk -> warp.stores.add(() -> {
                        DeviceMemory.Allocation target = warp.block.global.find(chunk.global, chunk.size);
                        int at = shared.access(warp, chunk.shared, CHUNK, false);
                        System.arraycopy(shared.bytes, at, target.bytes(), target.index(chunk.global), chunk.size);
                    }));
        };
    }

    private static Action add(Address target, Address source, int bytes) {
        return warp -> {
            warp.requireProxyFence();
            long to = warp.longs[target.register()] + target.offset();
            int from = warp.first(source);
            warp.stores.add(() -> {
                for (int offset = 0; offset < bytes; offset += Float.BYTES) {
                    DeviceMemory.Allocation sums = warp.block.global.access(to + offset, Float.BYTES);
                    int at = sums.index(to + offset);
                    int term = Bytes.get(
                            warp.block.shared.bytes,
                            warp.block.shared.access(warp, from + offset, Float.BYTES, false),
                            Float.BYTES);
                    Bytes.put(
                            sums.bytes(),
                            at,
                            Float.BYTES,
                            Accesses.sum(term, Bytes.get(sums.bytes(), at, Float.BYTES)));
                }
            });
        };
    }

    /** Decodes the operands of a copy, of which the tensor's is {@code [map, {coordinates}]}. */
    private static Function<Warp, List<Chunk>> chunks(Instruction in, int sharedOperand, int tensorOperand) {
        Address start = in.address(sharedOperand);
        String[] names = in.text(tensorOperand).replaceAll("[\\[\\]{}]", "").split(", ", -1);
        int map = in.program().wide(names[0]);
        int[] corner = Arrays.stream(names).skip(1).mapToInt(in.program()::word).toArray();
        return warp -> chunks(
                decode(warp.block.parameters, (int) warp.longs[map]),
                Arrays.stream(corner).map(register -> warp.words[register]).toArray(),
                warp.first(start));
    }

    /** The chunks of a box that spans only the two innermost axes. */
    private static List<Chunk> chunks(TiledTensor tensor, int[] corner, int start) {
        if (start % 128 != 0) {
            throw new IllegalStateException("a box must start at a multiple of 128 bytes");
        }
        Axis columns = tensor.axes().getFirst();
        List<Chunk> chunks = new ArrayList<>();
        for (int row = 0; row < tensor.axes().get(1).box(); row++) {
            long address = tensor.address();
            boolean inside = true;
            for (int axis = 1; axis < RANK; axis++) {
                long index = (long) corner[axis] + (axis == 1 ? row : 0);
                inside &= index >= 0 && index < tensor.axes().get(axis).size();
                address += index * tensor.axes().get(axis).strideBytes();
            }
            for (int column = corner[0]; column < corner[0] + columns.box(); column += CHUNK / 2) {
                int shared = start + chunks.size() * CHUNK;
                int size = inside ? Math.clamp(2 * (columns.size() - column), 0, CHUNK) : 0;
                chunks.add(new Chunk(
                        SharedMemory.swizzled(shared), size > 0 ? address + 2L * column : tensor.address(), size));
            }
        }
        return chunks;
    }

    private static TiledTensor decode(ByteBuffer parameters, int offset) {
        ByteBuffer map = parameters.slice(offset, TensorMap.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        long address = map.getLong();
        List<Axis> axes = Stream.generate(() -> new Axis(map.getLong(), map.getLong(), map.getInt()))
                .limit(RANK)
                .toList();
        return new TiledTensor(address, axes);
    }
}
