package dev.attention4j.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@OnPyTorch
class NDAttentionTest {
    private static final Options PLAIN = Options.defaults().withScale(0.5);

    @AutoClose
    private final NDManager manager = NDManager.newBaseManager();

    @ParameterizedTest
    @CsvSource({"FLOAT32,1e-5", "FLOAT16,4e-3"})
    void hasTheResultAndGradientsOfPyTorch(DataType type, float tolerance) {
        List<NDArray> given =
                inputs().stream().map(array -> array.toType(type, true)).toList();
        List<float[]> expected = differentiate(
                given.stream()
                        .map(array -> array.toType(DataType.FLOAT32, true))
                        .toList(),
                NDAttentionTest::composed);

        assertClose(differentiate(given, NDAttentionTest::ours), expected, tolerance);
    }

    @Test
    void takesTransposedSlicedAndBroadcastArrays() {
        Function<List<NDArray>, List<NDArray>> awkward = arrays -> List.of(
                arrays.get(0).get(":, :, :, ::2"),
                arrays.get(1).swapAxes(2, 3),
                arrays.get(2).get("0:1").broadcast(2, 3, 13, 5),
                arrays.get(3));
        List<NDArray> given = List.of(normal(2, 3, 9, 16), normal(2, 3, 8, 13), normal(2, 3, 13, 5), normal(3, 9, 13));

        assertClose(
                differentiate(given, awkward.andThen(NDAttentionTest::ours)),
                differentiate(given, awkward.andThen(NDAttentionTest::composed)),
                1e-5f);
    }

    @Test
    void gradientsSurviveClosedIntermediatesAndAddUpOverLosses() {
        List<NDArray> given = inputs();
        List<float[]> once = differentiate(given, NDAttentionTest::composed);
        given.forEach(array -> array.setRequiresGradient(true));
        try (var collector = AttentionCollector.open()) {
            NDArray loss;
            try (var _ = new NDScope()) {
                loss = loss(ours(given.stream().map(array -> array.mul(1)).toList()))
                        .div(2);
                NDScope.unregister(loss);
            }
            collector.backward(loss);
            collector.backward(loss);
        }

        assertClose(
                given.stream().map(array -> array.getGradient().toFloatArray()).toList(), once.subList(0, 4), 1e-5f);
    }

    @Test
    void viewsAnArrayPastTwoGibibytesWithoutACopy() {
        // Only the pages that are touched take memory.
        NDArray large = manager.create(new Shape(3, 200_000_000));
        try (var views = new NDViews()) {
            Tensor view = views.view(views.hold(large));
            view.set(7, 2, 199_999_999);
        }
        assertThat(large.getFloat(2, 199_999_999)).isEqualTo(7);
    }

    @Test
    void leavesNoArrayButItsResult() {
        List<NDArray> given = inputs();
        int before = manager.getParentManager().getManagedArrays().size();

        ours(given).close();
        assertThatThrownBy(() -> NDAttention.forward(given.get(0), given.get(2), given.get(2), PLAIN))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("one head size");
        assertThat(manager.getParentManager().getManagedArrays()).hasSize(before);
    }

    @Test
    void takesNoQueriesAndNamesAWrongType() {
        NDArray k = normal(1, 1, 3, 8);
        assertThat(NDAttention.forward(normal(1, 1, 0, 8), k, k, PLAIN).getShape())
                .isEqualTo(new Shape(1, 1, 0, 8));
        assertThatThrownBy(() -> NDAttention.forward(k.toType(DataType.FLOAT64, true), k, k, PLAIN))
                .hasMessageContainingAll("float64", "toType");
    }

    /** Returns q, k, v and a bias. */
    private List<NDArray> inputs() {
        manager.getEngine().setRandomSeed(1);
        return List.of(normal(2, 3, 9, 8), normal(2, 3, 13, 8), normal(2, 3, 13, 5), normal(3, 9, 13));
    }

    private NDArray normal(long... shape) {
        return manager.randomNormal(new Shape(shape));
    }

    private static NDArray ours(List<NDArray> arrays) {
        return NDAttention.forward(arrays.get(0), arrays.get(1), arrays.get(2), arrays.get(3), PLAIN);
    }

    private static NDArray composed(List<NDArray> arrays) {
        NDArray scores = arrays.get(0).matMul(arrays.get(1).swapAxes(2, 3)).mul(0.5f);
        return scores.add(arrays.get(3)).softmax(3).matMul(arrays.get(2));
    }

    private static NDArray loss(NDArray out) {
        return out.sin().sum();
    }

    /** Returns the gradient of each input, and then the result. */
    private static List<float[]> differentiate(List<NDArray> given, Function<List<NDArray>, NDArray> attention) {
        List<NDArray> leaves = given.stream().map(NDArray::duplicate).toList();
        leaves.forEach(leaf -> leaf.setRequiresGradient(true));
        try (var collector = AttentionCollector.open()) {
            NDArray out = attention.apply(leaves);
            collector.backward(loss(out));
            return Stream.concat(leaves.stream().map(NDArray::getGradient), Stream.of(out))
                    .map(array -> array.toType(DataType.FLOAT32, false).toFloatArray())
                    .toList();
        }
    }

    private static void assertClose(List<float[]> actual, List<float[]> expected, float tolerance) {
        assertThat(actual)
                .zipSatisfy(expected, (one, other) -> assertThat(one).containsExactly(other, within(tolerance)));
    }
}
