package dev.attention4j.internal.function;

import static dev.attention4j.internal.base.Checks.require;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** The text of a function as numbers, names and operators, which are taken one at a time. */
final class Tokens {
    static final int MOST_CHARACTERS = 2_000;

    private static final Pattern TOKEN = Pattern.compile(
            "0[xXbB]\\w*+|\\.?\\d(?:[eE][-+]|[\\w.])*+|[A-Za-z_$][\\w$.]*+|>>>|<<|>>|[<>=!]=|&&|\\|\\||\\+\\+|--|\\S");

    /** @param column counted from 1 */
    record Token(String text, int column) {}

    private final String role;
    private final List<Token> tokens = new ArrayList<>();
    private int next;

    Tokens(String role, String text) {
        this.role = role;
        require(
                text.length() <= MOST_CHARACTERS,
                () -> "the " + role + " may have " + MOST_CHARACTERS + " characters, but has " + text.length());
        TOKEN.matcher(text).results().forEach(match -> tokens.add(new Token(match.group(), match.start() + 1)));
        tokens.add(new Token("", text.length() + 1));
    }

    /** Returns a token that is still to come; at the end, an empty one. */
    Token peek(int ahead) {
        return tokens.get(Math.min(next + ahead, tokens.size() - 1));
    }

    Token take() {
        Token token = peek(0);
        next++;
        return token;
    }

    /** Takes the next token if it is this one. */
    boolean skip(String text) {
        boolean found = peek(0).text.equals(text);
        next += found ? 1 : 0;
        return found;
    }

    void expect(String text) {
        if (!skip(text)) {
            throw unexpected(peek(0), text.isEmpty() ? "an operator or the end" : "'" + text + "'");
        }
    }

    IllegalArgumentException unexpected(Token token, String expected) {
        return mistake(
                token,
                "expected " + expected + ", but found " + (token.text.isEmpty() ? "the end" : "'" + token.text + "'"));
    }

    IllegalArgumentException mistake(Token token, String what) {
        return new IllegalArgumentException("the " + role + ", at column " + token.column + ": " + what);
    }
}
