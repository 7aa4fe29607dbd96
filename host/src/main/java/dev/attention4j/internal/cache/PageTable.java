package dev.attention4j.internal.cache;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** The host's copy of the page table on the device, kept so that a step sends only the entries that changed. */
final class PageTable {
    private final int[] entries;
    private final int width;
    private int rows;
    private Tensor view;

    PageTable(int sequences, int width) {
        this.entries = new int[Math.multiplyExact(sequences, width)];
        this.width = width;
    }

    /**
     * Lists the pages of a batch. Entries past a sequence's pages keep older page numbers.
     *
     * @return the indices of the entries that changed, unless so much did that all must be sent
     */
    Optional<int[]> list(List<Ledger.Growth> batch) {
        int[] changed = new int[batch.size()];
        int changes = 0;
        for (int row = 0; row < batch.size(); row++) {
            int[] pages = batch.get(row).entry().pages();
            int count = batch.get(row).entry().pageCount();
            int start = row * width;
            int same = Arrays.mismatch(pages, 0, count, entries, start, start + count);
            for (int n = same < 0 ? count : same; n < count; n++) {
                if (entries[start + n] != pages[n]) {
                    entries[start + n] = pages[n];
                    changed[Math.min(changes++, changed.length - 1)] = start + n;
                }
            }
        }
        boolean few = rows == batch.size() && changes <= changed.length;
        rows = batch.size();
        return few ? Optional.of(Arrays.copyOf(changed, changes)) : Optional.empty();
    }

    /** Makes the next {@link #list} ask for all to be sent. */
    void invalidate() {
        rows = 0;
    }

    Tensor tensor(int sequences) {
        if (view == null || view.size(0) != sequences) {
            view = Tensor.wrap(DataType.INT32, MemorySegment.ofArray(entries), sequences, 1, 1, width);
        }
        return view;
    }
}
