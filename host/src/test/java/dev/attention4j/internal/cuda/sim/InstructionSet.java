package dev.attention4j.internal.cuda.sim;

import java.util.Optional;

/** Some of the instructions that the interpreter knows. */
@FunctionalInterface
interface InstructionSet {
    /** Returns what an instruction does, if it belongs to this set. */
    Optional<Instruction.Action> decode(Instruction instruction);
}
