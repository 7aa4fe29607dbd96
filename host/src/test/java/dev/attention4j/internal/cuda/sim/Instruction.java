package dev.attention4j.internal.cuda.sim;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One line of PTX, whose operands become places in a warp's register files. */
final class Instruction {
    /** The action of an instruction on one warp. */
    @FunctionalInterface
    interface Action {
        void run(Warp warp);
    }

    /** A register, or the start of the parameters, plus a constant. */
    record Address(int register, int offset) {}

    private final Program program;
    private final String opcode;
    private final List<String> operands = new ArrayList<>();

    Instruction(Program program, String text) {
        this.program = program;
        int space = (text + " ").indexOf(' ');
        this.opcode = text.substring(0, space);
        int depth = 0;
        int start = space;
        for (int at = space; at <= text.length(); at++) {
            char next = at < text.length() ? text.charAt(at) : ',';
            if (next == '{' || next == '[') {
                depth++;
            } else if (next == '}' || next == ']') {
                depth--;
            } else if (next == ',' && depth == 0) {
                operands.add(text.substring(start, at).strip());
                start = at + 1;
            }
        }
    }

    Program program() {
        return program;
    }

    String opcode() {
        return opcode;
    }

    int operandCount() {
        return operands.size();
    }

    String text(int operand) {
        return operands.get(operand);
    }

    int number(int operand) {
        return Integer.parseInt(text(operand));
    }

    /** The index in {@link Warp#words} of lane 0 of a 32-bit register or constant. */
    int word(int operand) {
        return program.word(text(operand));
    }

    /** The same in {@link Warp#longs}. */
    int wide(int operand) {
        return program.wide(text(operand));
    }

    /** The index in {@link Warp#predicates}. */
    int predicate(int operand) {
        return program.predicate(text(operand));
    }

    /** The registers of a vector in braces, or the one register that stands in its place. */
    int[] words(int operand) {
        return Arrays.stream(text(operand).replace("{", "").replace("}", "").split(", ", -1))
                .mapToInt(program::word)
                .toArray();
    }

    Address address(int operand) {
        String text = text(operand);
        int plus = text.indexOf('+');
        String base = text.substring(1, plus);
        int register = base.equals("parameters") ? 0 : base.startsWith("%d") ? program.wide(base) : program.word(base);
        return new Address(register, Integer.parseInt(text.substring(plus + 1, text.length() - 1)));
    }
}
