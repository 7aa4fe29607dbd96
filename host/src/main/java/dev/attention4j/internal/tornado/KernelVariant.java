package dev.attention4j.internal.tornado;

import dev.attention4j.DataType;
import dev.attention4j.internal.function.ScoreProgram;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.tornado.ScoreKernels;
import dev.attention4j.kernels.tornado.Spec;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * All that a problem compiles into its kernels, but for the tiles.
 *
 * @param pageSize 0 without pages
 * @param shiftsToWiden whether the back end widens the keys itself
 */
record KernelVariant(
        DataType keyType,
        int headSize,
        int valueSize,
        int pageSize,
        Set<Spec.Extra> extras,
        Optional<ScoreProgram> program,
        boolean shiftsToWiden) {
    /** Stands for the size of any page that is its sequence's only one. */
    static final int ONLY_PAGE = 1 << 30;

    static KernelVariant of(Problem problem, TornadoCard card) {
        Set<Spec.Extra> extras = EnumSet.allOf(Spec.Extra.class);
        extras.removeIf(extra -> !switch (extra) {
            case MASK -> problem.isMasked();
            case MASK_REGIONS -> problem.rule().isPresent();
            case PROGRAM -> problem.scoring().isPresent();
            case DROPOUT -> problem.dropout().isOn();
            case BIAS -> problem.has(Slot.BIAS);

            case SINKS -> problem.has(Slot.SINKS);
            case SCALES -> problem.has(Slot.K_SCALE);
            case EVICTION -> problem.storage().pagedKeys() && problem.band().limitsLeft();
            case BATCH_INVARIANT -> problem.settings().batchInvariant();
            case DLSE -> problem.has(Slot.DLSE);
            case TOTAL -> problem.has(Slot.TOTAL_LSE);
            case STATISTICS -> !problem.gradients().isEmpty();
            case LONG_SHIFTS -> card.shiftsLongs();
            case OF_KEYS, OF_VALUES -> false;
        });
        int pageSize = !problem.storage().pagedKeys()
                ? 0
                : problem.keyCapacity() == problem.pageSize() ? ONLY_PAGE : (int) problem.pageSize();
        return new KernelVariant(
                problem.keyType(),
                problem.headSize(),
                problem.valueSize(),
                pageSize,
                extras,
                problem.scoring().map(Scoring::program),
                problem.keyType() == DataType.BFLOAT16 && card.widensBfloat16());
    }

    static int typeCode(DataType type) {
        return switch (type) {
            case FLOAT32 -> Spec.FLOAT32;
            case FLOAT16 -> Spec.FLOAT16;
            case BFLOAT16 -> Spec.BFLOAT16;
            case FLOAT8_E4M3, INT8 -> Spec.BYTES;
            case BOOL, INT32, INT64 -> throw new IllegalArgumentException("no kernel takes keys of " + type);
        };
    }

    boolean has(Spec.Extra extra) {
        return extras.contains(extra);
    }

    Spec spec(Spec.Extra... more) {
        Set<Spec.Extra> all = EnumSet.copyOf(extras);
        Collections.addAll(all, more);
        return new Spec(headSize, valueSize, typeCode(keyType), pageSize, all);
    }

    ScoreKernels kernels() {
        return KernelLoader.kernels(program, shiftsToWiden);
    }

    @Override
    public String toString() {
        String options = extras.stream()
                .filter(extra -> extra != Spec.Extra.STATISTICS && extra != Spec.Extra.LONG_SHIFTS)
                .map(extra -> ", " + extra.name().toLowerCase(Locale.ROOT).replace('_', ' '))
                .collect(Collectors.joining());
        return keyType + " keys, sizes " + headSize + " and " + valueSize + (pageSize == 0 ? "" : ", pages") + options;
    }
}
