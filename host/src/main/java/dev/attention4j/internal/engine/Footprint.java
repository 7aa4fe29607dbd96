package dev.attention4j.internal.engine;

/**
 * The memory that a problem takes on a device, or that the device has.
 *
 * @param bytes all buffers together
 * @param bufferBytes the largest buffer
 * @param bufferElements the most elements in one buffer
 */
public record Footprint(long bytes, long bufferBytes, long bufferElements) {
    public static final Footprint NONE = new Footprint(0, 0, 0);
    public static final Footprint UNLIMITED = ofBytes(Long.MAX_VALUE);

    /** Returns the room on a device that limits only the total. */
    public static Footprint ofBytes(long bytes) {
        return new Footprint(bytes, Long.MAX_VALUE, Long.MAX_VALUE);
    }

    /** Returns this footprint with one more buffer. */
    public Footprint plus(long elements, int elementBytes) {
        long size = elements * elementBytes;
        return new Footprint(bytes + size, Math.max(bufferBytes, size), Math.max(bufferElements, elements));
    }

    public boolean fitsIn(Footprint room) {
        return bytes <= room.bytes && bufferBytes <= room.bufferBytes && bufferElements <= room.bufferElements;
    }
}
