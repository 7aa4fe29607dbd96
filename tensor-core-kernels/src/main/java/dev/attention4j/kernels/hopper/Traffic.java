package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.TensorMap;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What a kernel moves through shared memory, and how many slots of each kind fit there.
 *
 * @param residents the tiles that stay for a whole {@link Job}
 * @param results the tiles that a job ends with; they leave by way of the residents' slot
 * @param feeds what each step of a job needs, in the order of need
 * @param scratchBytes what the workers keep for themselves, at the start of shared memory
 */
public record Traffic(Variant variant, Shape shape, List<Operand> residents, List<Operand> results, List<Feed> feeds, int scratchBytes) {
    /** The shared memory that a block can have on sm_90. */
    public static final int SHARED_LIMIT = 227 * 1024;

    /** Tiles that share a slot, in a {@link Ring} of their own, with the slots that keep it fed and the most of any use. */
    record Feed(List<Operand> operands, int enough, int most) {}

    /** Whether a block owns keys and walks over queries, and not the other way round. */
    public boolean ownsKeys() {
        return residents.contains(Operand.K);
    }

    /** All boxes, in the order of their maps in the block of parameters. Each warp stores its own strip of a result. */
    public List<Box> boxes() {
        List<Box> boxes = new ArrayList<>(residentBoxes());
        feeds.forEach(feed -> boxes.addAll(boxes(feed)));
        boxes.addAll(boxes(results, Fragment.SIZE));
        return boxes;
    }

    public int parameterBytes() {
        return Box.MAPS_OFFSET + boxes().size() * TensorMap.BYTES;
    }

    /** More than {@link #SHARED_LIMIT} if not even the fewest slots fit. */
    public int sharedBytes() {
        return bytes(slots());
    }

    /** The slots of each ring: first the residents', then each feed's. */
    public List<Integer> slots() {
        List<Integer> slots = new ArrayList<>(List.of(2));
        feeds.forEach(feed -> slots.add(feed.enough));
        if (bytes(slots) > SHARED_LIMIT || shape.knob(8)) {
            slots.set(0, 1);
        }
        for (int ring = 1; ring < slots.size(); ring++) {
            slots.set(ring, 2);
        }
        for (int count = 3; count <= 4; count++) {
            for (int ring = 1; ring < slots.size(); ring++) {
                if (count <= feeds.get(ring - 1).most && bytes(slots) + slotBytes(ring) + Ring.CONTROL_BYTES <= SHARED_LIMIT) {
                    slots.set(ring, count);
                }
            }
        }
        return slots;
    }

    /** Lays the rings out: all buffers, then all controls. */
    List<Ring> rings(Shared memory) {
        List<Integer> slots = slots();
        Shared buffers = memory.plus(scratchBytes);
        Shared controls = memory.plus(bytes(slots) - Ring.CONTROL_BYTES * slots.stream().mapToInt(n -> n).sum());
        List<Ring> rings = new ArrayList<>();
        for (int ring = 0; ring < slots.size(); ring++) {
            rings.add(new Ring(buffers, slotBytes(ring), controls, slots.get(ring)));
            buffers = buffers.plus(slots.get(ring) * slotBytes(ring));
            controls = controls.plus(slots.get(ring) * Ring.CONTROL_BYTES);
        }
        return rings;
    }

    TensorMap map(Ptx ptx, Box box) {
        return TensorMap.inParameters(ptx, Box.MAPS_OFFSET + boxes().indexOf(box) * TensorMap.BYTES);
    }

    List<Box> residentBoxes() {
        return boxes(residents, shape.rows());
    }

    List<Box> resultBoxes() {
        return boxes(results, shape.rows());
    }

    List<Box> boxes(Feed feed) {
        return boxes(feed.operands, shape.columns());
    }

    private List<Box> boxes(List<Operand> operands, int rows) {
        return operands.stream().map(operand -> Box.of(variant, operand, rows)).toList();
    }

    private int slotBytes(int ring) {
        return ring == 0 ? Math.max(Box.bytes(residentBoxes()), Box.bytes(resultBoxes())) : Box.bytes(boxes(feeds.get(ring - 1)));
    }

    private int bytes(List<Integer> slots) {
        return scratchBytes + IntStream.range(0, slots.size()).map(ring -> slots.get(ring) * (slotBytes(ring) + Ring.CONTROL_BYTES)).sum();
    }
}
