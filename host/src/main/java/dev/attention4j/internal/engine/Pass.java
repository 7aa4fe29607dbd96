package dev.attention4j.internal.engine;

import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/** The steps of a call, in their order. The first two leave a table in the session, which later calls may use again. */
public enum Pass {
    /** Reads the lengths, offsets and page table that lie on a card, if any do. */
    LENGTHS,
    /** Summarises the dense mask, if there is one. */
    MASK,
    /** Writes OUT and LSE, and what the engine {@linkplain Backend#saved saves}. */
    FORWARD,
    /** Writes the problem's gradients, from its total or else from what forward wrote. */
    BACKWARD;

    private static final Set<Pass> UP_TO_FORWARD = Collections.unmodifiableSet(EnumSet.range(LENGTHS, FORWARD));
    private static final Set<Pass> BUT_FORWARD = Collections.unmodifiableSet(EnumSet.of(LENGTHS, MASK, BACKWARD));
    private static final Set<Pass> ALL = Collections.unmodifiableSet(EnumSet.allOf(Pass.class));

    /** Returns those that a problem has the inputs for: with gradients but no dout, forward only saves for them. */
    public static Set<Pass> of(Problem problem) {
        if (!problem.runsForward()) {
            return problem.gradients().isEmpty() ? Set.of() : BUT_FORWARD;
        }
        return problem.has(Slot.DOUT) && !problem.gradients().isEmpty() ? ALL : UP_TO_FORWARD;
    }
}
