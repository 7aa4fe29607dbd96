package dev.attention4j;

import java.util.Map;

/** A processor as one engine sees it. A card that two engines can use is two devices. Only the library implements this. */
public interface Device {
    Engine engine();

    /** Returns the name that {@link Options#withDevice} takes, such as {@code cuda:0}; no two devices share one. */
    String id();

    /** Returns the maker's name for it. */
    String name();

    boolean isGpu();

    long memoryBytes();

    /** Returns other facts for people to read, such as the architecture and the size of local memory. */
    Map<String, String> details();
}
