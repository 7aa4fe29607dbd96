package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.kernels.attention.Operand;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The kernels of each pass over one problem whose operands are all on the card. */
final class Passes {
    private final Families families;
    private final Job capacity;
    private final Job job;
    private final Map<Slot, Tensor> results;
    private final List<Share> shares;
    private final Map<Operand, Tensor> tensors = new EnumMap<>(Operand.class);
    private final Launches launches;
    private final boolean mayMerge;
    private final Summation summation;

    /** @param tables the views of {@link Tables} */
    Passes(Setup setup, Job job, Map<Slot, Tensor> results, Map<Operand, Tensor> tables, ScratchMemory scratch) {
        this.families = setup.families;
        this.capacity = setup.capacity;
        this.job = job;
        this.results = results;
        long partialRows = Scratch.partialRows(capacity, setup.planned);
        mayMerge = partialRows > 0;
        summation = Summation.of(capacity, job.problem().gradients());

        job.problem().inputs().forEach(this::put);
        results.forEach(this::put);
        scratch.addresses().forEach(tensors::putIfAbsent);
        tensors.putAll(tables);
        Scratch.views(job, summation).forEach((operand, shape) -> {
            if (scratch.has(operand)) {
                tensors.put(operand, scratch.view(operand, shape));
            }
        });
        launches = new Launches(job, tensors, 1);
        shares = StepShare.shares(job).stream()
                .map(step -> share(step, choose(step.job(), setup.planned, partialRows), scratch))
                .toList();
    }

    /** What was decided before any problem came. */
    record Setup(Families families, Job capacity, Tiling planned) {}

    /** Forward for all sequences, or for a {@link StepShare}. */
    private record Share(Families.Choice choice, Launches launches) {
        List<Launch> attend() {
            return launches.attend(choice);
        }
    }

    int threads() {
        return shares.getFirst().choice.tiling().threads();
    }

    Launch attend() {
        return shares.getFirst().attend().getFirst();
    }

    List<Launch> summarize(Alignment alignment) {
        return job.problem().has(Slot.MASK) ? List.of(launches.summarize(alignment)) : List.of();
    }

    List<Launch> forward() {
        List<Launch> all = margins(List.of(Slot.OUT, Slot.LSE));
        all.addAll(launches.screenBias());
        for (Share share : shares) {
            all.addAll(share.attend());
            if (mayMerge) {
                all.addAll(share.launches.merge(share.choice.tiling().splits(), Scratch.adaptsSplits(capacity)));
            }
        }
        return all;
    }

    /** Returns the sums that must be zero before {@link #backward}. */
    List<Tensor> sums() {
        List<Tensor> sums = new ArrayList<>();
        if (summation.atomic() && tensors.containsKey(Operand.QUERY_SUMS)) {
            sums.add(tensors.get(Operand.QUERY_SUMS));
        }
        if (job.problem().gradients().contains(Gradient.TABLES)) {
            sums.add(tensors.get(Operand.TABLE_SUMS));
        }
        return sums;
    }

    List<Launch> backward() {
        Set<Gradient> wanted = job.problem().gradients();
        List<Launch> all = margins(wanted.stream().map(Slot::of).toList());
        all.addAll(launches.screenBias());
        all.addAll(launches.backward(families, wanted, summation));
        return all;
    }

    private List<Launch> margins(List<Slot> outputs) {
        List<Launch> fills = new ArrayList<>();
        for (Slot slot : outputs) {
            Storage storage = job.problem().storage();
            if (slot.axes() == Slot.Axes.KEYS || (slot.axes() == Slot.Axes.QUERIES && storage.packedQueries())) {
                fills.add(Launches.margins(job.problem(), slot, results.get(slot)));
            }
        }
        return fills;
    }

    private void put(Slot slot, Tensor tensor) {
        if (slot.axes() != Slot.Axes.LENGTHS) {
            tensors.put(Job.operand(slot), tensor);
        }
    }

    private Share share(StepShare step, Families.Choice choice, ScratchMemory scratch) {
        int splits = choice.tiling().splits();
        Map<Operand, Tensor> own = new EnumMap<>(tensors);
        if (scratch.has(Operand.PARTIALS)) {
            own.put(Operand.PARTIALS, scratch.view(Operand.PARTIALS, Scratch.partials(step.job(), splits)));
        }
        return new Share(choice, new Launches(step, own, splits));
    }

    /** Keeps the planned tiles unless a cache decodes, and the splits unless they may adapt. */
    private Families.Choice choose(Job part, Tiling planned, long partialRows) {
        boolean decodes = part.fewQueries() && (part.problem().storage() == Storage.PACKED_PAGED || !job.fewQueries());
        Tiling shape = decodes ? families.choose(part).tiling() : planned;
        if (!Scratch.adaptsSplits(capacity)
                || part.problem().sequences().equals(capacity.problem().sequences())) {
            return families.choose(part, shape.withSplits(planned.splits()));
        }
        int best =
                families.choose(part.requesting(shape.withSplits(0))).tiling().splits();
        long room = partialRows / Math.max(1, Scratch.rows(part));
        return families.choose(part, shape.withSplits(Math.clamp(room, 1, best)));
    }
}
