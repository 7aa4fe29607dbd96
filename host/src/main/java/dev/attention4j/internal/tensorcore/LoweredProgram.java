package dev.attention4j.internal.tensorcore;

import dev.attention4j.internal.base.Recent;
import dev.attention4j.internal.function.Expr;
import dev.attention4j.internal.function.Op;
import dev.attention4j.internal.function.ScoreProgram;
import dev.attention4j.kernels.attention.ScoreCode;
import dev.attention4j.kernels.ptx.F32;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A {@link ScoreProgram} as the kernels take it. */
final class LoweredProgram implements ScoreCode {
    private static final Recent<ScoreProgram, LoweredProgram> KNOWN = new Recent<>(64);
    private static final Expr ONE = Expr.constant(1f);

    /** The operations that can make finite numbers infinite or NaN without their being huge. */
    private static final Set<Op> UNSAFE = EnumSet.of(Op.READ, Op.BIAS, Op.DIVIDE, Op.EXP, Op.LOG, Op.SQRT);

    /** The size of a program that counts as one unit of {@link #weight}. A softcap nearly has it. */
    private static final int UNIT = 13;

    private final ScoreProgram program;
    private final Expr value;
    private final Lowering lowering;
    private final int weight;

    private LoweredProgram(ScoreProgram program) {
        this.program = program;
        value = withEarlyNaN(program.value());
        lowering = new Lowering(
                Stream.concat(Stream.of(value), program.roots().stream()).toList());
        weight = Math.max(1, Math.ceilDiv(size(), UNIT));
    }

    static LoweredProgram of(ScoreProgram program) {
        synchronized (KNOWN) {
            return KNOWN.find(program).orElseGet(() -> {
                var lowered = new LoweredProgram(program);
                KNOWN.put(program, lowered);
                return lowered;
            });
        }
    }

    @Override
    public Quantity<F32> value() {
        return real(value);
    }

    @Override
    public Optional<Quantity<F32>> byScore() {
        return unlessOne(program.byScore());
    }

    @Override
    public Optional<Quantity<F32>> byBias() {
        return unlessOne(program.byBias());
    }

    @Override
    public List<TableTerm> terms() {
        return program.terms().stream()
                .map(term -> new TableTerm(
                        new Quantity<>(
                                lowering.dependence(term.index()), true, pair -> lowering.integer(term.index(), pair)),
                        unlessOne(term.partial())))
                .toList();
    }

    @Override
    public int weight() {
        return weight;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof LoweredProgram that && program.equals(that.program);
    }

    @Override
    public int hashCode() {
        return program.hashCode();
    }

    @Override
    public String toString() {
        return "a score program of size " + size();
    }

    /** Counts the instructions for each pair, and a share of those for each row, column or diagonal. */
    private int size() {
        Predicate<Expr> ofEachPair = step -> isOfEachPair(lowering.dependence(step));
        return Lowering.instructions(value, ofEachPair)
                + Lowering.instructions(value, step -> !step.isUniform() && !ofEachPair.test(step)) / 2;
    }

    private Optional<Quantity<F32>> unlessOne(Expr slope) {
        return slope.equals(ONE) ? Optional.empty() : Optional.of(real(slope));
    }

    private Quantity<F32> real(Expr expr) {
        return new Quantity<>(
                lowering.dependence(expr),
                UNSAFE.stream().noneMatch(expr::dependsOn),
                pair -> lowering.real(expr, pair));
    }

    private static boolean isOfEachPair(Dependence dependence) {
        return dependence.score() || (dependence.position() && dependence.key() && !dependence.diagonal());
    }

    /**
     * An index outside its table makes the score NaN. Where the table's term is added or multiplied last, it can as well
     * make that term NaN, which many pairs share.
     */
    private static Expr withEarlyNaN(Expr value) {
        Expr nan = Expr.constant(Float.NaN);
        int place = value.op() == Op.SELECT ? value.operands().indexOf(nan) : -1;
        if (place < 0) {
            return value;
        }
        Expr last = value.operand(3 - place);
        for (int n = 0; n < 2 && EnumSet.of(Op.ADD, Op.SUBTRACT, Op.MULTIPLY).contains(last.op()); n++) {
            Expr term = place == 1
                    ? value.operand(0).select(nan, last.operand(n))
                    : value.operand(0).select(last.operand(n), nan);
            if (!isOfEachPair(Lowering.dependenceOf(term))) {
                return n == 0
                        ? Expr.apply(last.op(), term, last.operand(1))
                        : Expr.apply(last.op(), last.operand(0), term);
            }
        }
        return value;
    }
}
