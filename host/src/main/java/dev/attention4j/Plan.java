package dev.attention4j;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** How a problem would run. Only the library implements this. */
public interface Plan {
    /** Returns the engine; never {@link Engine#AUTO}. */
    Engine engine();

    Device device();

    /** Returns a few words on the kernel, for people to read. */
    String kernel();

    /** Returns the tiling of forward, with every choice made. */
    Tiling tiling();

    /** Returns the tiling of backward, with every choice made, if the plan has one. */
    default Optional<Tiling> backwardTiling() {
        return Optional.empty();
    }

    /** Returns the number of pieces in which the problem runs: more than 1 if it passes a limit of the device. */
    int chunks();

    /** Returns the memory that the engine takes for the largest chunk, beside the caller's own tensors. */
    long memoryBytes();

    /** Returns the engines that {@link Engine#AUTO} tried first, each with every reason why it cannot run this. */
    Map<Engine, List<String>> passedOver();

    /** Counts the tiles of each coverage over all batches and heads. This reads a dense mask once. */
    Map<Coverage, Long> tileCounts();

    /**
     * Returns the coverage of one tile: queries from {@code row * blockM} and keys from {@code column * blockN}, within
     * the sequence. Tiles past its end are hidden.
     */
    Coverage tile(int batch, int head, long row, long column);
}
