package dev.attention4j.internal.function;

import java.lang.ref.WeakReference;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * A value computed for a pair of a query and a key. Expressions are immutable and interned, so equal ones are one object,
 * and what two of them share is computed once.
 */
public final class Expr {
    public enum Type {
        FLOAT,
        INT,
        BOOL
    }

    /** @param number a constant's bits, an argument's or a table's number, or {@link #GUARD} */
    private record Node(Op op, Type type, int number, List<Expr> operands) {}

    private static final int GUARD = 1;
    private static final Map<Node, WeakReference<Expr>> INTERNED = new WeakHashMap<>();

    public static final Expr SCORE = of(Op.SCORE, Type.FLOAT, 0);
    public static final Expr BIAS = of(Op.BIAS, Type.FLOAT, 0);
    public static final Expr SLOPE = of(Op.SLOPE, Type.FLOAT, 0);
    public static final Expr DISTANCE = of(Op.DISTANCE, Type.FLOAT, 0);
    public static final Expr BATCH = of(Op.BATCH, Type.INT, 0);
    public static final Expr HEAD = of(Op.HEAD, Type.INT, 0);
    public static final Expr POSITION = of(Op.POSITION, Type.INT, 0);
    public static final Expr KEY = of(Op.KEY, Type.INT, 0);
    public static final Expr TRUE = of(Op.CONSTANT, Type.BOOL, 1);
    public static final Expr FALSE = of(Op.CONSTANT, Type.BOOL, 0);

    private final Node node;
    private final Set<Op> ops;

    private Expr(Node node) {
        this.node = node;
        ops = EnumSet.of(node.op);
        node.operands.forEach(operand -> ops.addAll(operand.ops));
    }

    public static Expr constant(int value) {
        return of(Op.CONSTANT, Type.INT, value);
    }

    public static Expr constant(float value) {
        return of(Op.CONSTANT, Type.FLOAT, Float.floatToIntBits(value));
    }

    public static Expr argument(Type type, int number) {
        return of(Op.ARGUMENT, type, number);
    }

    /** Returns all that some expressions are made of, each once, and after its operands. */
    public static List<Expr> inOrder(Collection<Expr> roots) {
        Set<Expr> order = new LinkedHashSet<>();
        roots.forEach(root -> root.addTo(order));
        return List.copyOf(order);
    }

    public Op op() {
        return node.op;
    }

    public Type type() {
        return node.type;
    }

    public List<Expr> operands() {
        return node.operands;
    }

    public Expr operand(int n) {
        return node.operands.get(n);
    }

    /** Returns the number of an argument. */
    public int number() {
        return node.number;
    }

    /** Returns the value of an int constant, or 0 or 1 for a boolean one. */
    public int asInt() {
        return node.number;
    }

    /** Returns the value of a float constant. */
    public float asFloat() {
        return Float.intBitsToFloat(node.number);
    }

    /** Returns whether it is, or is made with, an operation. {@link Op#DISTANCE} counts as a position and a key too. */
    public boolean dependsOn(Op op) {
        return ops.contains(op) || ((op == Op.POSITION || op == Op.KEY) && ops.contains(Op.DISTANCE));
    }

    /** Returns whether all the pairs of a head share its value. */
    public boolean isUniform() {
        return !dependsOn(Op.SCORE) && !dependsOn(Op.BIAS) && !dependsOn(Op.POSITION) && !dependsOn(Op.KEY);
    }

    /** Returns whether p and j enter it only as {@code p - j}. */
    public boolean isAlongDiagonals() {
        return Drift.isNone(this, false);
    }

    public Expr plus(Expr other) {
        return apply(Op.ADD, this, other);
    }

    public Expr minus(Expr other) {
        return apply(Op.SUBTRACT, this, other);
    }

    public Expr times(Expr other) {
        return apply(Op.MULTIPLY, this, other);
    }

    public Expr over(Expr other) {
        return apply(Op.DIVIDE, this, other);
    }

    public Expr negate() {
        return apply(Op.NEGATE, this);
    }

    public Expr abs() {
        return apply(Op.ABS, this);
    }

    public Expr tanh() {
        return apply(Op.TANH, this);
    }

    public Expr less(Expr other) {
        return apply(Op.LESS, this, other);
    }

    public Expr atMost(Expr other) {
        return apply(Op.LESS_OR_EQUAL, this, other);
    }

    public Expr isEqual(Expr other) {
        return apply(Op.EQUAL, this, other);
    }

    public Expr and(Expr other) {
        return apply(Op.AND, this, other);
    }

    public Expr or(Expr other) {
        return apply(Op.OR, this, other);
    }

    public Expr not() {
        return apply(Op.NOT, this);
    }

    public Expr select(Expr ifTrue, Expr ifFalse) {
        return apply(Op.SELECT, this, ifTrue, ifFalse);
    }

    /** Applies an operation that has operands, and is no read. The result may be simpler than what was asked for. */
    public static Expr apply(Op op, Expr... operands) {
        Type type = switch (op) {
            case LESS, LESS_OR_EQUAL, EQUAL, INSIDE -> Type.BOOL;
            case TO_FLOAT -> Type.FLOAT;
            case TO_INT -> Type.INT;
            default -> operands[operands.length - 1].type();
        };
        return Simplifier.simplify(of(op, type, 0, operands));
    }

    static Expr read(Type type, int table, Expr index) {
        return of(Op.READ, type, table, index);
    }

    /** Selects a harmless int in place of one at which Java would throw. {@link Guards} finds those places again. */
    static Expr guard(Expr valid, Expr value, int harmless) {
        return valid.equals(TRUE) ? value : of(Op.SELECT, Type.INT, GUARD, valid, value, constant(harmless));
    }

    boolean isGuard() {
        return op() == Op.SELECT && number() == GUARD;
    }

    /** Returns this with each leaf and read replaced by what a function makes of it. */
    Expr rewrite(UnaryOperator<Expr> rule) {
        Map<Expr, Expr> done = new HashMap<>();
        for (Expr part : inOrder(List.of(this))) {
            Expr[] operands = part.operands().stream().map(done::get).toArray(Expr[]::new);
            boolean plain = operands.length > 0 && part.op() != Op.READ && !part.isGuard();
            done.put(
                    part,
                    plain
                            ? apply(part.op(), operands)
                            : rule.apply(of(part.op(), part.type(), part.number(), operands)));
        }
        return done.get(this);
    }

    /** Returns its steps, one to a line, for people to read. */
    @Override
    public String toString() {
        List<Expr> order = inOrder(List.of(this));
        return order.stream()
                .map(step -> "%" + order.indexOf(step) + " = " + step.head()
                        + step.operands().stream()
                                .map(it -> " %" + order.indexOf(it))
                                .collect(Collectors.joining()))
                .collect(Collectors.joining("\n"));
    }

    private String head() {
        return switch (op()) {
            case CONSTANT -> type() == Type.FLOAT ? Float.toString(asFloat()) : Integer.toString(asInt());
            case ARGUMENT -> "argument " + number();
            default -> op().name().toLowerCase(Locale.ROOT);
        };
    }

    private void addTo(Set<Expr> order) {
        if (!order.contains(this)) {
            for (Expr operand : operands()) {
                operand.addTo(order);
            }
            order.add(this);
        }
    }

    private static synchronized Expr of(Op op, Type type, int number, Expr... operands) {
        var node = new Node(op, type, number, List.of(operands));
        WeakReference<Expr> known = INTERNED.get(node);
        Expr expr = known == null ? null : known.get();
        if (expr == null) {
            expr = new Expr(node);
            INTERNED.remove(node);
            INTERNED.put(node, new WeakReference<>(expr));
        }
        return expr;
    }
}
