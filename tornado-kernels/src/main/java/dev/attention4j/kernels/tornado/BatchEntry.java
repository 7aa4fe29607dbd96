package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** One sequence's record in a {@link LaunchBlock}, with its keys cut to a length that may lie on the device. */
final class BatchEntry {
    final int batch;
    final int queries;
    final int keys;
    /** How far the queries stand from where the record has them: they move back with the last key. */
    final int shift;

    private final LaunchBlock launch;

    BatchEntry(LaunchBlock launch, IntArray lengths, int batch) {
        this.launch = launch;
        this.batch = batch;
        queries = get(LaunchBlock.QUERIES);
        int most = get(LaunchBlock.KEYS);
        int read = Math.min(lengths.get(get(LaunchBlock.LENGTH_AT)), most);
        keys = Math.max(Math.min(read + launch.get(LaunchBlock.LENGTH_ADDEND), most), 0);
        shift = keys - most;
    }

    int get(int field) {
        return launch.get(LaunchBlock.sequence(batch) + field);
    }
}
