package dev.attention4j.internal.cuda.sim;

import dev.attention4j.internal.cuda.sim.Instruction.Action;
import dev.attention4j.internal.cuda.sim.Instruction.Address;
import java.util.Optional;
import java.util.function.Function;

/** How the warps of a Hopper kernel wait for each other, and divide the work. */
final class Handshakes {
    private Handshakes() {}

    static Optional<Action> decode(Instruction in) {
        Action action = switch (in.opcode()) {
            case "pmevent",
                    "cp.async.bulk.prefetch.tensor.5d.L2.global",
                    "prefetch.tensormap",
                    "bar.warp.sync",
                    "setmaxnreg.dec.sync.aligned.u32",
                    "setmaxnreg.inc.sync.aligned.u32" -> _ -> {};
            case "fence.proxy.async.shared::cta" -> warp -> warp.owesProxyFence = false;
            case "elect.sync" -> {
                int elected = in.program().predicate(in.text(0).substring("_|".length()));
                yield warp -> warp.predicates[elected] = 1;
            }
            case "mbarrier.init.shared::cta.b64" -> {
                Address address = in.address(0);
                int lanes = in.number(1);
                yield warp -> warp.block.barriers.put(warp.first(address), new Phases(lanes));
            }
            case "mbarrier.arrive.shared::cta.b64" -> arrive(in.address(1), 0);
            case "mbarrier.arrive.expect_tx.shared::cta.b64" -> arrive(in.address(1), in.number(2));
            case "mbarrier.try_wait.parity.shared::cta.b64" -> await(in.predicate(0), in.address(1), in.word(2));
            case "bar.arrive" -> {
                Function<Warp, Phases> barrier = named(in);
                yield warp -> barrier.apply(warp).arrive(warp, 0);
            }
            case "bar.sync" -> meet(named(in));
            case "atom.global.inc.u32" -> increment(in.word(0), in.address(1), in.word(2));
            default -> null;
        };
        return Optional.ofNullable(action);
    }

    static Phases at(Warp warp, Address address) {
        Phases barrier = warp.block.barriers.get(warp.first(address));
        if (barrier == null) {
            throw new IllegalStateException("no barrier was initialised there");
        }
        return barrier;
    }

    private static Action arrive(Address address, int bytes) {
        return warp -> at(warp, address).arrive(warp, bytes);
    }

    private static Action await(int done, Address address, int parity) {
        return warp -> {
            warp.predicates[done] = Warp.ALL;
            if (!at(warp, address).hasEnded(warp, warp.words[parity])) {
                warp.stall();
            }
        };
    }

    /** The number of a named barrier lies below every address. */
    private static Function<Warp, Phases> named(Instruction in) {
        int name = in.word(0);
        int lanes = in.number(1);
        return warp -> warp.block.barriers.computeIfAbsent(warp.words[name], _ -> new Phases(lanes));
    }

    private static Action meet(Function<Warp, Phases> named) {
        return warp -> {
            Phases barrier = named.apply(warp);
            if (warp.awaitedPhase < 0) {
                warp.awaitedPhase = barrier.phase();
                barrier.arrive(warp, 0);
            }
            if (barrier.hasEnded(warp, warp.awaitedPhase % 2)) {
                warp.awaitedPhase = -1;
            } else {
                warp.stall();
            }
        };
    }

    private static Action increment(int result, Address address, int last) {
        return warp -> {
            int lane = Integer.numberOfTrailingZeros(warp.active);
            long where = warp.longs[address.register() + lane] + address.offset();
            DeviceMemory.Allocation allocation = warp.block.global.access(where, Integer.BYTES);
            int old = Bytes.get(allocation.bytes(), allocation.index(where), Integer.BYTES);
            boolean wraps = Integer.compareUnsigned(old, warp.words[last + lane]) >= 0;
            Bytes.put(allocation.bytes(), allocation.index(where), Integer.BYTES, wraps ? 0 : old + 1);
            warp.words[result + lane] = old;
        };
    }
}
