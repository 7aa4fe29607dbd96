package dev.attention4j.kernels.tornado;

/** One work item of a {@link Launch} for one head. Neighbouring numbers share a head, and so its keys in the cache. */
final class Work {
    final int batch;
    final int head;
    /** The first query, or key, of the item. */
    final int first;

    Work(Launch launch, int number) {
        int items = launch.get(Launch.ITEMS);
        int at = launch.get(Launch.WORK) + number % items * Launch.ITEM_INTS;
        batch = launch.get(at);
        first = launch.get(at + 1);
        head = number / items;
    }
}
