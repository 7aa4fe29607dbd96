package dev.attention4j.kernels.tornado;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** All that {@link ScoreSteps} can know of one head of one sequence. */
final class ScoreLeaves {
    private final FloatArray numbers;
    private final IntArray integers;
    private final int batch;
    private final int head;
    private final int slopeAt;
    private final int floatTables;
    private final int nearOffset;
    private final int farUnits;

    ScoreLeaves(Operands operands, BatchEntry entry, int head) {
        numbers = operands.numbers;
        integers = operands.integers;
        batch = entry.batch;
        this.head = head;
        slopeAt = entry.get(LaunchBlock.SLOPES) + head;
        floatTables = operands.launch.get(LaunchBlock.FLOAT_TABLES);
        nearOffset = entry.get(LaunchBlock.OFFSET) + entry.shift;
        farUnits = entry.get(LaunchBlock.OFFSET + 1);
    }

    int batch() {
        return batch;
    }

    int head() {
        return head;
    }

    float slope() {
        return numbers.get(slopeAt);
    }

    int position(int query) {
        return nearOffset + farUnits * LaunchBlock.OFFSET_UNIT + query;
    }

    float distance(int query, int key) {
        return (float) (nearOffset + query - key) + farUnits * (float) LaunchBlock.OFFSET_UNIT;
    }

    float floatArgument(int number) {
        return numbers.get(Numbers.ARGUMENTS + number);
    }

    int intArgument(int number) {
        return integers.get(number);
    }

    float readFloat(int index) {
        return numbers.get(floatTables + index);
    }

    int readInt(int index) {
        return integers.get(Numbers.MOST_ARGUMENTS + index);
    }

    float nan() {
        return numbers.get(Numbers.NAN);
    }

    /** Returns a number in a way that the compiler cannot see through. */
    int opaque(int number) {
        return number + Math.min(batch, 0);
    }
}
