package dev.attention4j.kernels.hopper;

import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.attention.Variant.Feature;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.ptx.TensorMap;
import dev.attention4j.kernels.tile.SharedTile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What a kernel moves through shared memory, and how many slots of each kind fit there. The residents have a {@link
 * Ring}, each feed has one, and where a block owns keys, the {@link ColumnStatistics} have the last.
 *
 * @param residents the tiles that stay for a whole {@link WorkTile}
 * @param results the tiles that a job ends with; they leave by way of the residents' slot
 * @param feeds the tiles that each step of a job needs, in the order of need
 * @param scratchBytes what the workers keep for themselves, at the start of shared memory
 */
public record Traffic(
        Variant variant,
        TileShape shape,
        List<Operand> residents,
        List<Operand> results,
        List<Feed> feeds,
        int scratchBytes) {
    /** The words of TICKETS: the kernels of dQ, dK and dV may run at once. */
    public static final int COUNTERS = 3;

    /** The shared memory that a block can have on sm_90. */
    private static final int SHARED_LIMIT = 227 * 1024;

    private static final int FEWEST_SLOTS = 2;
    private static final int MOST_SLOTS = 4;

    /**
     * Tiles that share a slot.
     *
     * @param needed the slots that count for more than a second slot of residents
     */
    record Feed(List<Operand> operands, int needed) {}

    static final Feed BIAS = new Feed(List.of(Operand.BIAS), FEWEST_SLOTS);

    /** Adds the feed of a tiled bias, which is needed as soon as the first has given the scores. */
    public Traffic {
        if (variant.has(Feature.TILED_BIAS)) {
            feeds = new ArrayList<>(feeds);
            feeds.add(1, BIAS);
        }
    }

    /** Whether a step is whole pages, each of whole groups of eight rows, or a part of one page. No pages count as 0. */
    public static boolean readsPages(TileShape shape, int pageSize) {
        return pageSize % shape.columns() == 0 || (pageSize % 8 == 0 && shape.columns() % pageSize == 0);
    }

    /** Whether a block owns keys and walks over queries, and not the other way round. */
    public boolean ownsKeys() {
        return residents.contains(Operand.K);
    }

    /** All boxes, in the order of their maps in the block of parameters. Each warp stores its own strip of a result. */
    public List<Box> boxes() {
        List<Box> boxes = new ArrayList<>(residentBoxes());
        feeds.forEach(feed -> boxes.addAll(boxes(feed)));
        boxes.addAll(resultBoxes());
        boxes.addAll(prefetchedBoxes());
        return boxes;
    }

    public int parameterBytes() {
        return Box.MAPS_OFFSET + boxes().size() * TensorMap.BYTES;
    }

    /** More than a block can have if not even the fewest slots fit. */
    public int sharedBytes() {
        return bytes(slots());
    }

    /** The slots of the first feed. */
    public int stages() {
        return slots()[1];
    }

    /** The slots of each ring. */
    private int[] slots() {
        int[] slots = new int[slotBytes().size()];
        Arrays.setAll(slots, ring -> ring == 0 ? 1 : FEWEST_SLOTS);
        for (int feed = 0; feed < feeds.size(); feed++) {
            grow(slots, 1 + feed, feeds.get(feed).needed);
        }
        grow(slots, 0, 2);
        // A third hides the loading of a job behind two others, which short jobs need.
        grow(slots, 0, 3);
        for (int count = FEWEST_SLOTS + 1; count <= MOST_SLOTS; count++) {
            for (int ring = 1; ring < slots.length; ring++) {
                grow(slots, ring, count);
            }
        }
        return slots;
    }

    /** Lays the rings out: all buffers, then all controls. */
    List<Ring> rings(Shared memory) {
        int[] slots = slots();
        Shared buffers = memory.plus(scratchBytes);
        Shared controls = memory.plus(
                bytes(slots) - Ring.CONTROL_BYTES * IntStream.of(slots).sum());
        List<Ring> rings = new ArrayList<>();
        for (int bytes : slotBytes()) {
            int count = slots[rings.size()];
            rings.add(new Ring(buffers, bytes, controls, count));
            buffers = buffers.plus(count * bytes);
            controls = controls.plus(count * Ring.CONTROL_BYTES);
        }
        return rings;
    }

    /** Which of the {@link #COUNTERS} numbers its jobs. */
    int counter() {
        return !ownsKeys() ? 0 : results.contains(Operand.DK) ? 1 : 2;
    }

    /** Whether the slots of the last feed end with {@link Ones}. */
    boolean hasOnes() {
        return results.contains(Operand.OUT) && Ones.areNeeded(variant);
    }

    TensorMap map(Ptx ptx, Box box) {
        return TensorMap.inParameters(ptx, Box.MAPS_OFFSET + boxes().indexOf(box) * TensorMap.BYTES);
    }

    List<Box> residentBoxes() {
        return boxes(residents, shape.rows(), shape.rows());
    }

    /** The rows of a job that the workers read from device memory themselves: those that the delta of dQ needs. */
    List<Box> prefetchedBoxes() {
        boolean reads = results.contains(Operand.DQ) && variant.has(Feature.SAVING);
        return boxes(reads ? List.of(Operand.OUT, Operand.RESIDUAL) : List.of(), shape.rows(), shape.rows());
    }

    List<Box> resultBoxes() {
        return boxes(results, shape.rows(), Fragment.SIZE);
    }

    /** The place among the feeds of the one that has an operand. */
    int feedOf(Operand operand) {
        return IntStream.range(0, feeds.size())
                .filter(feed -> feeds.get(feed).operands.contains(operand))
                .findFirst()
                .orElseThrow();
    }

    /** An operand's tile in a slot of its feed. */
    SharedTile tile(Ring.Cursor slot, Operand operand) {
        return Box.tile(slot.buffer(), boxes(feeds.get(feedOf(operand))), operand);
    }

    List<Box> boxes(Feed feed) {
        if (feed.equals(BIAS)) {
            int queries = ownsKeys() ? shape.columns() : shape.rows();
            return List.of(new Box(Operand.BIAS, queries, ownsKeys() ? shape.rows() : shape.columns(), queries));
        }
        int pageSize = variant.pageSize();
        return boxes(
                feed.operands, shape.columns(), pageSize > 0 ? Math.min(pageSize, shape.columns()) : shape.columns());
    }

    private List<Box> boxes(List<Operand> operands, int rows, int run) {
        return operands.stream()
                .map(operand -> new Box(operand, rows, variant.columns(operand), run))
                .toList();
    }

    private void grow(int[] slots, int ring, int count) {
        int before = slots[ring];
        slots[ring] = Math.max(before, count);
        if (bytes(slots) > SHARED_LIMIT) {
            slots[ring] = before;
        }
    }

    private List<Integer> slotBytes() {
        List<Integer> bytes = new ArrayList<>(List.of(Math.max(Box.bytes(residentBoxes()), Box.bytes(resultBoxes()))));
        feeds.forEach(feed -> bytes.add(Box.bytes(boxes(feed))));
        if (hasOnes()) {
            bytes.add(bytes.removeLast() + SharedTile.bytes(shape.columns(), Ones.COLUMNS));
        }
        if (ownsKeys()) {
            bytes.add(ColumnStatistics.bytes(variant, shape.columns()));
        }
        return bytes;
    }

    private int bytes(int[] slots) {
        List<Integer> each = slotBytes();
        return scratchBytes
                + IntStream.range(0, slots.length)
                        .map(ring -> slots[ring] * (each.get(ring) + Ring.CONTROL_BYTES))
                        .sum();
    }
}
