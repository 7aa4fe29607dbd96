package dev.attention4j.internal.function;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import dev.attention4j.internal.function.Tokens.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Reads a Java expression, with Java's precedence and types. */
final class TextParser {
    static final int MOST_NESTING = 50;

    /** The binary operators, from those that bind least. */
    private static final List<Set<String>> LEVELS = List.of(
            Set.of("||"),
            Set.of("&&"),
            Set.of("|"),
            Set.of("^"),
            Set.of("&"),
            Set.of("==", "!="),
            Set.of("<", "<=", ">", ">="),
            Set.of("<<", ">>", ">>>"),
            Set.of("+", "-"),
            Set.of("*", "/", "%"));

    private static final Map<String, Op> ARITHMETIC =
            Map.of("+", Op.ADD, "-", Op.SUBTRACT, "*", Op.MULTIPLY, "/", Op.DIVIDE, "%", Op.REMAINDER);
    private static final Map<String, Op> SHIFTS =
            Map.of("<<", Op.SHIFT_LEFT, ">>", Op.SHIFT_RIGHT, ">>>", Op.SHIFT_RIGHT_UNSIGNED);
    private static final Map<String, Op> BITS = Map.of("&", Op.AND, "|", Op.OR, "^", Op.XOR);

    private static final Map<String, Expr> NAMES = Map.of(
            "b",
            Expr.BATCH,
            "h",
            Expr.HEAD,
            "p",
            Expr.POSITION,
            "j",
            Expr.KEY,
            "true",
            Expr.TRUE,
            "false",
            Expr.FALSE,
            "Float.NEGATIVE_INFINITY",
            Expr.constant(Float.NEGATIVE_INFINITY),
            "Double.NEGATIVE_INFINITY",
            Expr.constant(Float.NEGATIVE_INFINITY));

    private final Tokens tokens;
    private final Map<String, Tensor> tables;
    private final boolean isScore;
    private final List<String> names;
    private final Formula.Builder builder = new Formula.Builder();
    private int nesting;

    TextParser(String text, Map<String, Tensor> tables, boolean isScore) {
        this.tokens = new Tokens(isScore ? "score function" : "mask function", text);
        this.tables = tables;
        this.isScore = isScore;
        names = tables.keySet().stream().sorted().toList();
    }

    UserFunction parse() {
        Token first = tokens.peek(0);
        Expr value = expression();
        tokens.expect("");
        Expr result = isScore ? JavaOps.toFloat(number(first, "the result", value)) : truth(first, "the result", value);
        return new UserFunction(
                builder.build(result), names.stream().<Object>map(tables::get).toList());
    }

    private Expr expression() {
        Expr test = binary(0);
        Token mark = tokens.peek(0);
        if (!tokens.skip("?")) {
            return test;
        }
        truth(mark, "what stands before ?", test);
        Expr yes = nested(this::expression);
        tokens.expect(":");
        Expr no = nested(this::expression);
        return yes.type() == no.type()
                ? test.select(yes, no)
                : test.select(
                        JavaOps.toFloat(number(mark, "each choice", yes)),
                        JavaOps.toFloat(number(mark, "each choice", no)));
    }

    private Expr binary(int level) {
        if (level == LEVELS.size()) {
            return nested(this::unary);
        }
        Expr left = binary(level + 1);
        while (LEVELS.get(level).contains(tokens.peek(0).text())) {
            Token operator = tokens.take();
            left = combine(operator, left, binary(level + 1));
        }
        return left;
    }

    private Expr combine(Token operator, Expr a, Expr b) {
        String sign = operator.text();
        String each = "each side of " + sign;
        if (sign.equals("&&") || sign.equals("||") || (a.type() == Expr.Type.BOOL && BITS.containsKey(sign))) {
            return Expr.apply(BITS.get(sign.substring(0, 1)), truth(operator, each, a), truth(operator, each, b));
        }
        if (a.type() == Expr.Type.BOOL && (sign.equals("==") || sign.equals("!="))) {
            Expr differ = Expr.apply(Op.XOR, a, truth(operator, each, b));
            return sign.equals("!=") ? differ : differ.not();
        }
        if (BITS.containsKey(sign) || SHIFTS.containsKey(sign)) {
            return JavaOps.binary(
                    BITS.getOrDefault(sign, SHIFTS.get(sign)), integer(operator, each, a), integer(operator, each, b));
        }
        number(operator, each, a);
        number(operator, each, b);
        return switch (sign) {
            case "==" -> JavaOps.binary(Op.EQUAL, a, b);
            case "!=" -> JavaOps.binary(Op.EQUAL, a, b).not();
            case "<" -> JavaOps.binary(Op.LESS, a, b);
            case "<=" -> JavaOps.binary(Op.LESS_OR_EQUAL, a, b);
            case ">" -> JavaOps.binary(Op.LESS, b, a);
            case ">=" -> JavaOps.binary(Op.LESS_OR_EQUAL, b, a);
            default -> JavaOps.binary(ARITHMETIC.get(sign), a, b);
        };
    }

    private Expr unary() {
        Token token = tokens.take();
        String what = "what follows " + token.text();
        return switch (token.text()) {
            case "+" -> number(token, what, nested(this::unary));
            case "-" ->
                tokens.skip("2147483648")
                        ? Expr.constant(Integer.MIN_VALUE)
                        : number(token, what, nested(this::unary)).negate();
            case "!" -> truth(token, what, nested(this::unary)).not();
            case "~" -> Expr.apply(Op.XOR, integer(token, what, nested(this::unary)), Expr.constant(-1));
            case "(" ->
                Set.of("int", "float", "double").contains(tokens.peek(0).text()) ? cast(tokens.take()) : enclosed(")");
            default -> token.text().matches("\\.?\\d.*") ? literal(token) : named(token);
        };
    }

    private Expr cast(Token type) {
        tokens.expect(")");
        Expr value = number(type, "what is cast", nested(this::unary));
        return type.text().equals("int") ? JavaOps.toInt(value) : JavaOps.toFloat(value);
    }

    private Expr literal(Token token) {
        String text = token.text().replace("_", "").toLowerCase(Locale.ROOT);
        try {
            if (text.matches("0[xb].*|0\\d+")) {
                int radix = text.charAt(1) == 'x' ? 16 : text.charAt(1) == 'b' ? 2 : 8;
                return Expr.constant(Integer.parseUnsignedInt(text.substring(radix == 8 ? 1 : 2), radix));
            }
            return text.matches("\\d+") ? Expr.constant(Integer.parseInt(text)) : Expr.constant(Float.parseFloat(text));
        } catch (NumberFormatException e) {
            throw tokens.mistake(token, token.text() + " is no int and no float");
        }
    }

    private Expr named(Token token) {
        String name = token.text();
        if (!name.matches("[A-Za-z_$].*")) {
            throw tokens.unexpected(token, "a number, a name or '('");
        }
        if (tokens.skip("(")) {
            return call(token, name.replaceFirst("^Math\\.", ""));
        }
        if (tables.containsKey(name)
                && (tokens.peek(0).text().equals("[") || !(NAMES.containsKey(name) || name.equals("s")))) {
            return element(token, tables.get(name));
        }
        if (NAMES.containsKey(name) || (name.equals("s") && isScore)) {
            return NAMES.getOrDefault(name, Expr.SCORE);
        }
        throw tokens.mistake(
                token,
                "there is no " + name + ", only " + (isScore ? "s, " : "") + "b, h, p, j and "
                        + (names.isEmpty()
                                ? "no table; a tensor table." + name + " would be one"
                                : "the tables " + String.join(", ", names)));
    }

    private Expr call(Token token, String method) {
        if (!JavaOps.METHODS.containsKey(method)) {
            throw tokens.mistake(
                    token, "there is no method " + method + ", only " + String.join(", ", JavaOps.METHODS.keySet()));
        }
        List<Expr> arguments = new ArrayList<>();
        for (int left = JavaOps.METHODS.get(method); left > 0; left--) {
            Token first = tokens.peek(0);
            Expr argument = enclosed(left == 1 ? ")" : ",");
            String what = "an argument of " + method;
            arguments.add(method.startsWith("floor") ? integer(first, what, argument) : number(first, what, argument));
        }
        return JavaOps.call(method, arguments);
    }

    private Expr element(Token token, Tensor table) {
        List<Expr> indices = new ArrayList<>();
        while (tokens.skip("[")) {
            indices.add(integer(tokens.peek(0), "an index", enclosed("]")));
        }
        if (indices.size() != table.rank()) {
            throw tokens.mistake(
                    token,
                    token.text() + " is " + table + ", and so takes " + table.rank() + " indices, not "
                            + indices.size());
        }
        var source = new Captured.Variable(names.indexOf(token.text()), token.text());
        Expr element = builder.element(
                new Formula.Table(source, table.rank()),
                TableValues.holdsFloats(table) ? Expr.Type.FLOAT : Expr.Type.INT,
                indices);
        return table.type() == DataType.BOOL ? JavaOps.isTrue(element) : element;
    }

    private Expr enclosed(String closing) {
        Expr inner = expression();
        tokens.expect(closing);
        return inner;
    }

    private Expr nested(Supplier<Expr> inner) {
        if (++nesting > MOST_NESTING) {
            throw tokens.mistake(tokens.peek(0), "it may nest only " + MOST_NESTING + " deep");
        }
        Expr value = inner.get();
        nesting--;
        return value;
    }

    private Expr number(Token at, String what, Expr value) {
        return checked(value.type() != Expr.Type.BOOL, at, what + " must be a number", value);
    }

    private Expr integer(Token at, String what, Expr value) {
        return checked(value.type() == Expr.Type.INT, at, what + " must be an int", value);
    }

    private Expr truth(Token at, String what, Expr value) {
        return checked(value.type() == Expr.Type.BOOL, at, what + " must be a boolean", value);
    }

    private Expr checked(boolean holds, Token at, String rule, Expr value) {
        if (!holds) {
            String found = switch (value.type()) {
                case FLOAT -> "a float";
                case INT -> "an int";
                case BOOL -> "a boolean";
            };
            throw tokens.mistake(at, rule + ", but is " + found);
        }
        return value;
    }
}
