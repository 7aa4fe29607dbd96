package dev.attention4j.kernels.tornado;

/** One work item of a {@link LaunchBlock} for one head. Neighbouring numbers share a head, and so its keys in the cache. */
final class Work {
    final int batch;
    final int head;
    /** The first query, or key, of the item. */
    final int first;

    Work(LaunchBlock launch, int number) {
        int items = launch.get(LaunchBlock.ITEMS);
        int at = launch.get(LaunchBlock.WORK) + number % items * LaunchBlock.ITEM_INTS;
        batch = launch.get(at);
        first = launch.get(at + 1);
        head = number / items;
    }
}
