package dev.attention4j.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TokenSliceTest {
    @ParameterizedTest
    @CsvSource({"0,3", "2,4", "75,4", "64,1"})
    void zigzagHoldsEachTokenOnce(int length, int ranks) {
        assertThat(zigzag(length, ranks).stream().flatMapToLong(TokenSliceTest::positions))
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.range(0, length).boxed().toList());
    }

    @Test
    void zigzagGivesAllRanksTheSameCausalWorkAtEachStep() {
        List<TokenSlice> slices = zigzag(96, 4);
        for (int step = 0; step < 4; step++) {
            int back = step;
            assertThat(IntStream.range(0, 4)
                            .mapToLong(rank -> positions(slices.get(rank))
                                    .map(query -> positions(slices.get(Math.floorMod(rank - back, 4)))
                                            .filter(key -> key <= query)
                                            .count())
                                    .sum())
                            .distinct())
                    .hasSize(1);
        }
    }

    @Test
    void runsThatTouchBecomeOneAndFallingOnesAreRefused() {
        assertThat(TokenSlice.of(8, 12).and(12, 14).and(3, 3).and(0, 2)).hasToString("8..14 0..2");
        assertThatIllegalArgumentException().isThrownBy(() -> TokenSlice.of(5, 4));
    }

    private static List<TokenSlice> zigzag(int length, int ranks) {
        return IntStream.range(0, ranks)
                .mapToObj(rank -> TokenSlice.zigzag(length, rank, ranks))
                .toList();
    }

    private static LongStream positions(TokenSlice slice) {
        return LongStream.range(0, slice.length()).map(slice::position);
    }
}
