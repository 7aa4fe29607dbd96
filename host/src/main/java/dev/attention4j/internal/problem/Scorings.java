package dev.attention4j.internal.problem;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Mask;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.VisibleFunction;
import dev.attention4j.internal.function.Diagonals;
import dev.attention4j.internal.function.Linker;
import dev.attention4j.internal.function.ReadVisible;
import dev.attention4j.internal.function.Scoring;
import dev.attention4j.internal.mask.FunctionMask;
import java.util.List;
import java.util.Optional;

/** Gives a problem its {@link Scoring}, and the tables that this reads. */
public final class Scorings {
    private Scorings() {}

    /** Adds the options' softcap and both their functions to a problem that has its bias and slopes. */
    public static Problem add(Problem problem, Options options, StandIns standIns) {
        return add(problem, options, options.visible(), standIns);
    }

    /** @param visible the mask function, unless it has become a summary */
    static Problem add(Problem problem, Options options, Optional<VisibleFunction> visible, StandIns standIns) {
        boolean hasFunction = options.score().isPresent() || visible.isPresent();
        if (!hasFunction && options.softcap().isEmpty() && !problem.has(Slot.ALIBI_SLOPES)) {
            return problem;
        }
        float softcap = (float) options.softcap().orElse(0);
        if (!hasFunction) {
            return problem.withScoring(
                    Scoring.builtIn(softcap, problem.has(Slot.BIAS), problem.has(Slot.ALIBI_SLOPES)));
        }
        requireIntPositions(problem);
        var linker = new Linker();
        Problem scored = problem.withScoring(Scoring.of(
                linker, softcap, problem.has(Slot.BIAS), problem.has(Slot.ALIBI_SLOPES), options.score(), visible));
        scored = withTables(scored, Slot.FLOAT_TABLES, DataType.FLOAT32, linker.floats(), standIns);
        return withTables(scored, Slot.INT_TABLES, DataType.INT32, linker.ints(), standIns);
    }

    /** Returns the options for later calls on what was prepared for a problem, so that they evaluate its mask function alike. */
    public static Options asPrepared(Options options, Problem capacity) {
        return capacity.scoring().flatMap(Scoring::visible).isPresent() ? ReadVisible.inKernel(options) : options;
    }

    /** Returns the problem's band within the options' mask function, if that is only a window. */
    static Optional<Band> asBand(Problem problem, Options options) {
        if (options.visible().isEmpty() || options.engine() == Engine.REFERENCE) {
            return Optional.empty();
        }
        return ReadVisible.of(options.visible().get())
                .function()
                .diagonals()
                .filter(_ -> problem.sequences().stream().allMatch(Scorings::isWithinReach))
                .map(problem.settings().band()::within);
    }

    /** Returns the options' mask function as a rule, if the host knows all that it depends on. The reference calls it itself. */
    static Optional<Mask> asRule(Problem problem, Options options) {
        if (options.visible().isEmpty()
                || options.engine() == Engine.REFERENCE
                || problem.hasLengthsOnDevice()
                || problem.batch() == 0) {
            return Optional.empty();
        }
        ReadVisible visible = ReadVisible.of(options.visible().get());
        if (visible.inKernel() || !visible.function().isOnHost()) {
            return Optional.empty();
        }
        requireIntPositions(problem);
        return Optional.of(new FunctionMask(
                visible, problem.sequences().stream().map(Sequence::offset).toList(), problem.extent()));
    }

    private static Problem withTables(
            Problem problem, Slot slot, DataType type, List<Tensor> tables, StandIns standIns) {
        if (tables.isEmpty()) {
            return problem;
        }
        long elements = Linker.elements(tables);
        Tensor first = tables.getFirst();
        Tensor all;
        if (tables.size() == 1 && first.type() == type && first.isContiguous()) {
            all = first;
        } else if (tables.stream().anyMatch(table -> table.location() == Tensor.Location.NONE)) {
            all = Tensor.placeholder(type, elements);
        } else {
            all = standIns.forTables(slot, type, tables);
        }
        return problem.with(slot, all.reshape(1, 1, 1, elements));
    }

    private static boolean isWithinReach(Sequence sequence) {
        return Math.max(sequence.keyLength(), Math.abs(sequence.offset()) + sequence.queryLength()) <= Diagonals.REACH;
    }

    private static void requireIntPositions(Problem problem) {
        for (Sequence sequence : problem.sequences()) {
            long end = Math.max(sequence.keyLength(), sequence.offset() + sequence.queryLength());
            require(
                    sequence.offset() >= Integer.MIN_VALUE && end <= Integer.MAX_VALUE,
                    () -> "a score or mask function takes positions as ints, but they run from "
                            + Math.min(0, sequence.offset()) + " to " + end);
        }
    }
}
