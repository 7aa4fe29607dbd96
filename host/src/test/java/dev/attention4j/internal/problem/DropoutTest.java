package dev.attention4j.internal.problem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DropoutTest {
    private static final int SIDE = 1024;
    /** Five standard deviations of a share of about a half, over SIDE² draws. */
    private static final double NOISE = 5 * 0.5 / SIDE;

    private interface Pattern {
        boolean at(int query, int key);
    }

    @ParameterizedTest
    @ValueSource(doubles = {0, 0.1, 0.5, 0.99})
    void keepsTheRightShare(double probability) {
        assertThat(share(head(new Dropout(probability, 1), 0, 0))).isCloseTo(1 - probability, within(NOISE));
    }

    /** With 2048² scores in a head, head 1024 starts at score 2^32. */
    @ParameterizedTest
    @CsvSource({"1,0,1", "1,1,0", "1,0,1024", "1,64,0", "1,4294967296,0", "2,0,0", "4294967297,0,0"})
    void otherSeedsBatchesAndHeadsAreIndependent(long seed, long batch, long head) {
        Pattern first = head(new Dropout(0.5, 1), 0, 0);
        Pattern other = head(new Dropout(0.5, seed), batch, head);
        assertThat(share((i, j) -> first.at(i, j) == other.at(i, j))).isCloseTo(0.5, within(NOISE));
    }

    @ParameterizedTest
    @CsvSource({"0,1", "1,0", "1,1", "0,2", "0,64", "64,0", "0,65536"})
    void neighboursAreIndependent(int down, int across) {
        Pattern kept = head(new Dropout(0.5, 1), 0, 0);
        assertThat(share((i, j) -> kept.at(i, j) == kept.at(i + down, j + across)))
                .isCloseTo(0.5, within(NOISE));
    }

    @Test
    void aChunkKeepsThePatternOfTheWhole() {
        var whole = new Dropout(0.5, 9);
        assertThat(whole.shifted(1, 2, 64).shifted(3, 0, 64).rowKey(1, 1, 1)).isEqualTo(whole.rowKey(5, 3, 129));
    }

    private static Pattern head(Dropout dropout, long batch, long head) {
        return (query, key) -> dropout.keeps(dropout.rowKey(batch, head, query), key);
    }

    private static double share(Pattern pattern) {
        int count = 0;
        for (int n = 0; n < SIDE * SIDE; n++) {
            count += pattern.at(n / SIDE, n % SIDE) ? 1 : 0;
        }
        return (double) count / (SIDE * SIDE);
    }
}
