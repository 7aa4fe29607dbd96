package dev.attention4j;

/**
 * What a prepared call or a cache has cost since it was opened. Subtract two readings to see that a loop is clean.
 *
 * @param compilations the kernels compiled or loaded
 * @param allocations the buffers allocated on the device
 * @param bytesUploaded the bytes copied to the device
 * @param bytesDownloaded the bytes copied from it
 */
public record Counters(long compilations, long allocations, long bytesUploaded, long bytesDownloaded) {
    public static final Counters ZERO = new Counters(0, 0, 0, 0);

    public Counters plus(Counters other) {
        return new Counters(
                compilations + other.compilations,
                allocations + other.allocations,
                bytesUploaded + other.bytesUploaded,
                bytesDownloaded + other.bytesDownloaded);
    }

    public Counters minus(Counters other) {
        return new Counters(
                compilations - other.compilations,
                allocations - other.allocations,
                bytesUploaded - other.bytesUploaded,
                bytesDownloaded - other.bytesDownloaded);
    }
}
