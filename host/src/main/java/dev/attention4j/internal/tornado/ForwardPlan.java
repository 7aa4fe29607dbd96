package dev.attention4j.internal.tornado;

import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.Footprint;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.tornado.SplitForward;
import java.util.List;
import java.util.Optional;

/** The forward kernels that a capacity needs, each with its tiling and its share of the sequences. */
record ForwardPlan(Problem capacity, TornadoCard card, List<Part> parts) {
    /** The most work groups whose results are kept apart for batch-invariant bits. */
    private static final long INVARIANT_GROUPS = 1 << 16;

    record Part(Tiling tiling, Cut cut) {
        Part(Tiling tiling, Cut.Share share) {
            this(
                    tiling,
                    new Cut(
                            KernelForm.of(tiling) == KernelForm.SPLIT ? Cut.Along.GROUPED_QUERIES : Cut.Along.QUERIES,
                            tiling.blockM(),
                            share));
        }
    }

    /** In a cache each sequence gets its kernel by its own length, so that its bits do not depend on its neighbours. */
    static ForwardPlan of(Problem capacity, TornadoCard card, Tiling tiling) {
        List<Part> parts = new TornadoTilings(capacity, card)
                .forDecoding(tiling)
                .map(decoding -> List.of(
                        new Part(tiling, Cut.Share.MANY_QUERIES),
                        new Part(decoding.withSplits(tiling.splits()), Cut.Share.FEW_QUERIES)))
                .orElse(List.of(new Part(tiling, Cut.Share.ALL)));
        return new ForwardPlan(capacity, card, parts);
    }

    /** Returns the plan of a cache's steps that have one query for each sequence, if its largest have more. */
    Optional<ForwardPlan> forSmallSteps() {
        if (parts.size() == 1 || capacity.queryCapacity() <= capacity.batch()) {
            return Optional.empty();
        }
        Problem small = capacity.with(Slot.Q, capacity.like(Slot.Q).slice(2, 0, capacity.batch()));
        return Optional.of(new ForwardPlan(small, card, List.of(parts.getLast())));
    }

    boolean takes(Problem problem) {
        return problem.queryCapacity() <= capacity.queryCapacity()
                && problem.sequences().stream()
                        .allMatch(sequence ->
                                parts.stream().anyMatch(part -> part.cut.share().takes(sequence)));
    }

    Footprint addScratch(Footprint others) {
        Footprint footprint = others;
        for (Part part : parts) {
            footprint =
                    footprint.plus(part.cut.launchInts(capacity), Integer.BYTES).plus(partialFloats(part), Float.BYTES);
        }
        return footprint;
    }

    /** Returns the floats in which a part's splits leave their results. */
    long partialFloats(Part part) {
        long each = SplitForward.partialFloats(TornadoTilings.tile(part.tiling), capacity.valueSize());
        return KernelForm.of(part.tiling) == KernelForm.SPLIT ? mostSplitItems(part) * capacity.keyHeads() * each : 0;
    }

    /** Returns the splits of a problem with this many work items. */
    int splits(Part part, Problem problem, int items) {
        if (!adaptsSplits() && !isInvariant()) {
            return part.tiling.splits();
        }
        int filling =
                new TornadoTilings(problem, card).splitsFor((long) items * problem.keyHeads(), part.tiling.blockN());
        long room = mostSplitItems(part) / items;
        if (isInvariant()) {
            // Such splits have a fixed size, so there is a work group for each, or one for all.
            return filling <= room && problem.settings().requested().splits() != 1 ? filling : 1;
        }
        return (int) Math.min(filling, room);
    }

    /** The fewer sequences a cache's step has, the more splits each gets, unless the caller fixed them. */
    private boolean adaptsSplits() {
        return capacity.storage() == Storage.PACKED_PAGED
                && capacity.settings().requested().splits() == 0;
    }

    private boolean isInvariant() {
        return capacity.settings().batchInvariant();
    }

    private long mostSplitItems(Part part) {
        long items = part.cut.mostItems(capacity);
        if (isInvariant()) {
            long all = items * new TornadoTilings(capacity, card).invariantSplits(capacity.keyCapacity());
            return Math.max(items, Math.min(all, INVARIANT_GROUPS / capacity.keyHeads()));
        }
        return adaptsSplits() ? Math.max(items, part.tiling.splits()) : items * part.tiling.splits();
    }
}
