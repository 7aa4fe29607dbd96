package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.F32;
import dev.attention4j.kernels.ptx.I32;
import dev.attention4j.kernels.ptx.Value;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** All that happens to a score after its product, with the derivatives, as code. Equal ones emit the same instructions. */
public interface ScoreCode {
    /**
     * What a value depends on.
     *
     * @param score whether on the pair's product or bias
     * @param diagonal whether the position and the key enter it only as their difference
     */
    record Dependence(boolean head, boolean position, boolean key, boolean score, boolean diagonal) {}

    /**
     * A number that each pair has.
     *
     * @param finite whether it is so wherever the product is, at hidden pairs too
     * @param code emits it, or finds it among what the pair's tile has already computed
     */
    record Quantity<V extends Value>(Dependence dependence, boolean finite, Function<Pair, V> code) {
        V at(Pair pair) {
            return code.apply(pair);
        }
    }

    /** A pair adds its score's gradient, times {@code partial} unless that is 1, to one element of the tables' gradient. */
    record TableTerm(Quantity<I32> index, Optional<Quantity<F32>> partial) {}

    /** The score, with the scale and any bias. */
    Quantity<F32> value();

    /** Its derivative by the scaled product, unless that is 1. */
    Optional<Quantity<F32>> byScore();

    /** Its derivative by the bias, unless that is 1. */
    Optional<Quantity<F32>> byBias();

    List<TableTerm> terms();

    /** How many registers it takes, in rough units of those that dropout or a bias takes: 1 or more. */
    int weight();
}
