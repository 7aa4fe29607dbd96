package dev.attention4j.internal.function;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The stack and the local variables of a method that is being read. Two frames are equal if they hold the same. */
record Frame(List<Symbol> stack, Map<Integer, Symbol> locals) {
    Frame() {
        this(new ArrayList<>(), new HashMap<>());
    }

    Frame copy() {
        return new Frame(new ArrayList<>(stack), new HashMap<>(locals));
    }

    void push(Symbol symbol) {
        stack.add(symbol);
    }

    void push(Expr expr) {
        push(new Symbol.Computed(expr));
    }

    Symbol pop() {
        return stack.removeLast();
    }

    /** Removes the top few, and returns them with the lowest first. */
    List<Symbol> pop(int count) {
        List<Symbol> top = stack.subList(stack.size() - count, stack.size());
        List<Symbol> popped = List.copyOf(top);
        top.clear();
        return popped;
    }

    Expr popNumber() {
        return ((Symbol.Computed) pop()).expr();
    }

    /** Returns the frame after two ways meet, unless their stacks cannot be joined. A variable that cannot is left out. */
    static Optional<Frame> choose(Expr test, Frame yes, Frame no) {
        var joined = new Frame();
        for (int n = 0; n < yes.stack.size(); n++) {
            Symbol.choose(test, yes.stack.get(n), no.stack.get(n)).ifPresent(joined::push);
        }
        yes.locals.forEach((slot, symbol) -> Optional.ofNullable(no.locals.get(slot))
                .flatMap(other -> Symbol.choose(test, symbol, other))
                .ifPresent(chosen -> joined.locals.put(slot, chosen)));
        return joined.stack.size() == yes.stack.size() ? Optional.of(joined) : Optional.empty();
    }
}
