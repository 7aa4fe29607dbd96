package dev.attention4j.internal.cuda.sim;

import dev.attention4j.internal.cuda.sim.Instruction.Action;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.IntBinaryOperator;

/** Branches, barriers, and the exchanges between lanes. */
final class Control {
    private Control() {}

    static Optional<Action> decode(Instruction in) {
        Action action = switch (in.opcode()) {
            case "ret" -> warp -> warp.finished = true;
            // Kernels run one after the other here.
            case "griddepcontrol.launch_dependents", "griddepcontrol.wait", "fence.acq_rel.gpu" -> _ -> {};
            case "bra.uni" -> branch(in.program().label(in.text(0)));
            case "bar.sync" -> in.operandCount() == 1 ? warp -> warp.atBarrier = true : null;
            case "shfl.sync.idx.b32" -> shuffle(in, (_, other) -> other);
            case "shfl.sync.bfly.b32" -> shuffle(in, (lane, bits) -> lane ^ bits);
            case "vote.sync.any.pred" -> {
                int to = in.predicate(0);
                int from = in.predicate(1);
                yield warp -> warp.predicates[to] = warp.predicates[from] == 0 ? 0 : Warp.ALL;
            }
            case "vote.sync.ballot.b32" -> {
                int to = in.word(0);
                int from = in.predicate(1);
                yield warp -> warp.setWords(to, _ -> warp.predicates[from]);
            }
            default -> null;
        };
        return Optional.ofNullable(action);
    }

    private static Action branch(int target) {
        return warp -> {
            if (warp.active == Warp.ALL) {
                warp.next = target;
            } else if (warp.active != 0) {
                throw new IllegalStateException("the lanes disagree on a branch");
            }
        };
    }

    private static Action shuffle(Instruction in, IntBinaryOperator source) {
        int to = in.word(0);
        int from = in.word(1);
        int other = in.word(2);
        return warp -> {
            int[] values = Arrays.copyOfRange(warp.words, from, from + Warp.LANES);
            warp.setWords(to, lane -> values[source.applyAsInt(lane, warp.words[other + lane]) & (Warp.LANES - 1)]);
        };
    }
}
