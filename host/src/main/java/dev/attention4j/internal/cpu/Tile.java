package dev.attention4j.internal.cpu;

import dev.attention4j.internal.base.Range;

/**
 * The keys that one strip is about to meet.
 *
 * @param partial whether some of the strip's rows may not see some of them
 * @param k a row for each key
 * @param v a row for each key
 */
record Tile(Range keys, boolean partial, Matrix k, Matrix v) {}
