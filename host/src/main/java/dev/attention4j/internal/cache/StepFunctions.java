package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.internal.engine.Store;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Scorings;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.StandIns;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The score and mask functions of a cache. Each step reads their numbers and tables anew, and sends the tables that changed. */
final class StepFunctions {
    private static final List<Slot> TABLES = List.of(Slot.FLOAT_TABLES, Slot.INT_TABLES);

    private final TokenPositions positions;
    private final Options options;

    /** What the cache's store holds, as far as it came from the host. */
    private final Map<Slot, Tensor> sent = new EnumMap<>(Slot.class);

    StepFunctions(CacheShape shape, Options given, Optional<Tensor> slopes) {
        positions = new TokenPositions(shape, given);
        options = positions.translate(given, slopes);
    }

    /** Returns the options as engines are to take them. */
    Options options() {
        return options;
    }

    /** Returns a problem with the functions as they are for a step, and their tables not yet in any store. */
    Problem read(Problem problem, List<Ledger.Growth> batch) {
        positions.list(batch);
        return Scorings.add(problem, options, StandIns.HOST);
    }

    /** Brings the tables of a problem in the cache's store up to date, and returns it with the functions' present numbers. */
    Problem send(Problem inStore, List<Ledger.Growth> batch, Store store) {
        if (options.score().isEmpty() && options.visible().isEmpty()) {
            return inStore;
        }
        Problem now = read(inStore, batch);
        Set<Slot> changed = tablesOf(now);
        require(
                now.scoring()
                                .orElseThrow()
                                .program()
                                .equals(inStore.scoring().orElseThrow().program())
                        && changed.stream().allMatch(slot -> Tensors.areAlike(now.tensor(slot), inStore.tensor(slot))),
                () ->
                        "the tables of a cache's functions must keep the types and sizes that they had when it was built");
        changed.removeIf(slot -> wasSent(slot, now.tensor(slot)));
        sent.keySet().removeAll(changed);
        if (!changed.isEmpty()) {
            store.upload(now, changed);
        }
        changed.stream()
                .filter(slot -> !Tensors.isOnCard(now.tensor(slot)))
                .forEach(slot ->
                        sent.put(slot, now.tensor(slot).copyAs(now.tensor(slot).type())));
        return inStore.withScoring(now.scoring().orElseThrow());
    }

    static Set<Slot> tablesOf(Problem problem) {
        Set<Slot> slots = EnumSet.noneOf(Slot.class);
        TABLES.stream().filter(problem::has).forEach(slots::add);
        return slots;
    }

    private boolean wasSent(Slot slot, Tensor tables) {
        return sent.containsKey(slot)
                && !Tensors.isOnCard(tables)
                && bytesOf(tables).mismatch(bytesOf(sent.get(slot))) < 0;
    }

    private static MemorySegment bytesOf(Tensor contiguous) {
        return contiguous.memory().asSlice(contiguous.origin(), Tensors.bytes(contiguous));
    }
}
