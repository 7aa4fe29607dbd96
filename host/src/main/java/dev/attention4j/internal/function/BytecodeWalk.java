package dev.attention4j.internal.function;

import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.VisibleFunction;
import java.lang.classfile.Instruction;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.BranchInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.LookupSwitchInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.SwitchCase;
import java.lang.classfile.instruction.TableSwitchInstruction;
import java.lang.constant.ConstantDescs;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Runs a method on symbols. At a branch it follows both ways up to where they meet, and there chooses between their frames;
 * a call to the user's own code is walked in its turn.
 */
final class BytecodeWalk {
    private static final int MOST_INSTRUCTIONS = 20_000;
    private static final int MOST_DEPTH = 200;

    /** A stretch of code from a frame. Chains of {@code &&} and {@code ||} reach the same one by many ways. */
    private record Stretch(int from, int to, Frame frame) {}

    private final Lambdas reader;
    private final MethodCode code;
    private final List<MethodCode> callers;
    private final AtomicInteger walked;
    private final Effects effects;
    private final Map<Stretch, Frame> known = new HashMap<>();
    private int depth;

    BytecodeWalk(Lambdas reader, MethodCode code) {
        this(reader, List.of(code), new AtomicInteger(), 0);
    }

    private BytecodeWalk(Lambdas reader, List<MethodCode> callers, AtomicInteger walked, int depth) {
        this.reader = reader;
        this.code = callers.getLast();
        this.callers = callers;
        this.walked = walked;
        this.depth = depth;
        effects = new Effects(reader.builder(), code);
    }

    /** Returns the method's result. */
    Symbol call(List<Symbol> arguments) {
        var frame = new Frame();
        for (int n = 0; n < arguments.size(); n++) {
            frame.locals().put(code.slotOf(n), arguments.get(n));
        }
        return walk(0, code.end(), frame).stack().getLast();
    }

    /** Returns the frame at an instruction that every way passes. The given one is not changed. */
    private Frame walk(int from, int to, Frame given) {
        var stretch = new Stretch(from, to, given.copy());
        if (!known.containsKey(stretch)) {
            depth++;
            Frame frame = given.copy();
            for (int at = from; at != to; at = code.join(at)) {
                if (walked.incrementAndGet() > MOST_INSTRUCTIONS || depth > MOST_DEPTH) {
                    throw code.refusal(
                            at,
                            "more than " + MOST_INSTRUCTIONS + " instructions, or branches and calls " + MOST_DEPTH
                                    + " deep");
                }
                frame = step(at, frame);
            }
            depth--;
            known.put(stretch, frame);
        }
        return known.get(stretch).copy();
    }

    private Frame step(int at, Frame frame) {
        Instruction instruction = code.instruction(at);
        switch (instruction) {
            case BranchInstruction branch
            when branch.opcode() != Opcode.GOTO -> {
                Expr taken = effects.condition(at, frame);
                return choose(at, taken, code.at(branch.target()), frame, () -> walk(at + 1, code.join(at), frame));
            }
            case TableSwitchInstruction choice -> {
                return among(at, frame.popNumber(), choice.cases(), choice.defaultTarget(), frame);
            }
            case LookupSwitchInstruction choice -> {
                return among(at, frame.popNumber(), choice.cases(), choice.defaultTarget(), frame);
            }
            case BranchInstruction _, ReturnInstruction _ -> {}
            case InvokeInstruction call -> frame.push(invoke(at, call, frame));
            default -> effects.apply(at, frame);
        }
        return frame;
    }

    private Frame among(int at, Expr value, List<SwitchCase> cases, Label otherwise, Frame frame) {
        Frame chosen = walk(code.at(otherwise), code.join(at), frame);
        for (SwitchCase each : cases) {
            Frame others = chosen;
            chosen = choose(
                    at, value.isEqual(Expr.constant(each.caseValue())), code.at(each.target()), frame, () -> others);
        }
        return chosen;
    }

    private Frame choose(int at, Expr taken, int target, Frame frame, Supplier<Frame> otherwise) {
        Frame no = otherwise.get();
        return Frame.choose(taken, walk(target, code.join(at), frame), no)
                .orElseThrow(
                        () -> code.refusal(at, "a choice between arrays or objects; choose between their elements"));
    }

    private Symbol invoke(int at, InvokeInstruction call, Frame frame) {
        List<Symbol> arguments =
                frame.pop(call.typeSymbol().parameterCount() + (call.opcode() == Opcode.INVOKESTATIC ? 0 : 1));
        Class<?> owner = code.resolve(call.owner().asSymbol());
        String what = "a call of " + owner.getSimpleName() + "." + call.name().stringValue();
        if (owner.getName().startsWith("java.") || owner == Tensor.class) {
            return new Symbol.Computed(effects.known(owner, call, arguments)
                    .orElseThrow(() -> code.refusal(
                            at,
                            what + "; it can call static methods of your own, Tensor.get, and Math's "
                                    + String.join(", ", JavaOps.METHODS.keySet()) + " on ints, floats and doubles")));
        }
        if (owner == ScoreFunction.class || owner == VisibleFunction.class) {
            return callFunction(at, owner, arguments);
        }
        return enter(helper(at, call, what), arguments);
    }

    private Symbol callFunction(int at, Class<?> kind, List<Symbol> arguments) {
        if (!(arguments.getFirst() instanceof Symbol.Reference function
                && function.source() instanceof Captured.Variable variable)) {
            throw code.refusal(
                    at, "a call of a function in a field, which could change; capture it in a local variable");
        }
        Lambdas.Closure closure = reader.open(variable, kind);
        return new Symbol.Computed(closure.result(
                enter(closure.code(), closure.arguments(arguments.subList(1, arguments.size()))), kind));
    }

    private MethodCode helper(int at, InvokeInstruction call, String what) {
        if (call.typeSymbol().returnType().equals(ConstantDescs.CD_void)) {
            throw code.refusal(at, "a side effect: " + what + ", which returns nothing");
        }
        MethodCode callee = MethodCode.find(
                        code.resolve(call.owner().asSymbol()), call.name().stringValue(), call.typeSymbol())
                .orElseThrow(() -> code.refusal(at, what + ", which has no code of its own"));
        if (!callee.isFinal() && call.opcode() != Opcode.INVOKESPECIAL) {
            throw code.refusal(at, what + ", which a subclass could override; make it static, private or final");
        }
        if (callers.stream().anyMatch(callee::isSame)) {
            throw code.refusal(at, "recursion: " + what);
        }
        return callee;
    }

    private Symbol enter(MethodCode callee, List<Symbol> arguments) {
        List<MethodCode> chain =
                Stream.concat(callers.stream(), Stream.of(callee)).toList();
        return new BytecodeWalk(reader, chain, walked, depth).call(arguments);
    }
}
