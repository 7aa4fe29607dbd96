package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.attention.Operand;
import dev.attention4j.kernels.hopper.Box;
import dev.attention4j.kernels.hopper.HopperForward;
import dev.attention4j.kernels.hopper.HopperRecipe;
import dev.attention4j.kernels.hopper.TileShape;
import dev.attention4j.kernels.hopper.Traffic;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Warpgroup;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The {@code wgmma} kernels, for long queries on sm_90.
 *
 * @param yields whether it leaves a small forward to the next family, where that is faster
 */
record HopperFamily(boolean yields) implements KernelFamily {
    private static final int ARCHITECTURE = 90;
    private static final int OLDEST_DRIVER = 12010;
    private static final int LARGEST_HEAD = 256;

    /** From this many keys on, a card that is mostly idle gains more by splitting them than by these kernels. */
    private static final int KEYS_WORTH_SPLITTING = 2048;

    /** Of one multiprocessor. */
    static final double OPERATIONS_PER_SECOND = 5e12;

    static final String NOT_INVARIANT = "batch-invariant bits need the kernels that also decode";

    static boolean takes(Job job) {
        return objections(job).isEmpty();
    }

    /** Returns whether the repeatable backward of these kernels is the fastest that the job can have. */
    static boolean outrunsAtomics(Job job) {
        return takes(job) && !HopperShapes.gainsByFusing(job);
    }

    @Override
    public String name() {
        return "wgmma";
    }

    /** Returns the first candidate that agrees with all that was requested, or else a tiling for another family. */
    @Override
    public Tiling tiling(Job job) {
        Tiling requested = job.requested();
        List<Tiling> candidates = candidates(job);
        if (!candidates.isEmpty() && requested.equals(Tiling.AUTO) && gainsBySplits(job)) {
            return candidates.getFirst().withSplits(2);
        }
        if (yields && SmallForward.applies(job)) {
            return new SmallForward(job).best(candidates);
        }
        // The stages follow from what else is in shared memory, so they do not count where the threads name these
        // kernels.
        boolean named = candidates.stream().anyMatch(candidate -> candidate.threads() == requested.threads());
        Tiling wanted = named ? requested.withStages(0) : requested;
        return candidates.stream()
                .filter(candidate -> wanted.orElse(candidate).equals(candidate))
                .findFirst()
                .orElse(requested);
    }

    @Override
    public List<String> objections(Job job, Tiling tiling) {
        List<String> reasons = objections(job);
        if (job.isInvariant()) {
            reasons.add(NOT_INVARIANT);
        } else if (reasons.isEmpty() && tiling.splits() > 1) {
            reasons.add("it does not split the keys");
        } else if (reasons.isEmpty() && !candidates(job).contains(tiling)) {
            reasons.add(
                    job.requested().equals(Tiling.AUTO)
                            ? "it starts too slowly for so small a problem"
                            : "it has no such tiling; attn tune --list shows those that it has");
        }
        return reasons;
    }

    @Override
    public List<Tiling> candidates(Job job) {
        List<TileShape> shapes =
                objections(job).isEmpty() && !job.isInvariant() ? HopperShapes.forward(job) : List.of();
        return shapes.stream()
                .map(shape -> new Tiling(
                        shape.rows(),
                        shape.columns(),
                        shape.threads(),
                        new HopperForward(job.variant(), shape).traffic().stages(),
                        1))
                .toList();
    }

    @Override
    public Estimate estimate(Job job, Tiling tiling) {
        Problem problem = job.problem();
        long rounds = Math.ceilDiv(
                job.byQueries(tiling.blockM()).blocks(), job.device().multiprocessors());
        long seen = job.keysSeen(tiling.blockM());
        long keys = problem.band().right() == 0 ? Math.min(seen, (problem.longestKey() + tiling.blockM()) / 2) : seen;
        long steps = Math.ceilDiv(keys, tiling.blockN());
        double operations = 2.0 * tiling.blockM() * tiling.blockN() * (problem.headSize() + problem.valueSize());
        return new Estimate(
                Fragment.SIZE + "x" + tiling.blockN(),
                recipe(job, tiling).sharedBytes(),
                rounds * (steps + 1) * operations / OPERATIONS_PER_SECOND);
    }

    @Override
    public List<Launch> forward(Job job, Tiling tiling, Arguments arguments) {
        HopperForward recipe = recipe(job, tiling);
        return List.of(launch(job, recipe, grid(job, recipe.traffic()), arguments));
    }

    @Override
    public List<Tiling> backwardTilings(Job job, boolean atomic) {
        if (!objections(job).isEmpty() || (atomic && !HopperShapes.canFuse(job))) {
            return List.of();
        }
        return HopperShapes.keyGradients(job, atomic).stream()
                .map(HopperRecipe::traffic)
                .map(traffic -> new Tiling(
                        traffic.shape().columns(),
                        traffic.shape().rows(),
                        traffic.shape().threads(),
                        traffic.stages(),
                        1))
                .toList();
    }

    @Override
    public List<Launch> backward(
            Job job, Tiling tiling, Set<Gradient> wanted, Summation summation, Arguments arguments) {
        List<HopperRecipe> recipes = summation.atomic()
                ? List.of(HopperShapes.fused(job, wanted))
                : HopperShapes.backward(job, new TileShape(tiling.blockN(), tiling.blockM()), wanted, summation);
        List<Launch> launches = new ArrayList<>();
        for (HopperRecipe recipe : recipes) {
            Operand gradient = recipe.traffic().results().getFirst();
            launches.add(launch(
                    job,
                    recipe,
                    summation.divided(grid(job, recipe.traffic()), gradient),
                    summation.in(arguments, gradient)));
        }
        return launches;
    }

    /** Returns why no kernel for this chip can read the job's tensors. */
    static List<String> hardwareObjections(Job job) {
        CudaDevice device = job.device();
        if (device.architecture() != ARCHITECTURE) {
            return new ArrayList<>(
                    List.of("it needs sm_" + ARCHITECTURE + ", but the card is sm_" + device.architecture()));
        }
        List<String> reasons = new ArrayList<>();
        if (device.driverVersion() < OLDEST_DRIVER) {
            reasons.add("it needs a driver for CUDA " + CudaDevice.version(OLDEST_DRIVER) + ", but this one is for "
                    + CudaDevice.version(device.driverVersion()));
        }
        if (job.variant().isSplit()) {
            reasons.add("it takes f16 and bf16, but q is f32");
        }
        if (job.variant().isQuantized()) {
            reasons.add(
                    "it takes f16 and bf16, but k and v are " + job.problem().keyType());
        }
        if (job.variant().accessBytes() < Alignment.WIDEST) {
            reasons.add("it needs contiguous rows that start at multiples of 16 bytes, in rising order");
        }
        return reasons;
    }

    private static List<String> objections(Job job) {
        List<String> reasons = hardwareObjections(job);
        if (job.device().architecture() != ARCHITECTURE) {
            return reasons;
        }
        if (job.size() > LARGEST_HEAD) {
            reasons.add("it takes head sizes up to " + LARGEST_HEAD);
        }
        if (Stream.of(Slot.Q, Slot.K, Slot.V, Slot.OUT)
                .anyMatch(slot ->
                        TensorCoreSession.PADDING.elements(slot, job.problem().like(slot))
                                > Box.REACH_BYTES / Short.BYTES)) {
            reasons.add("it takes tensors of less than 32 GB");
        }
        if (job.fewQueries()) {
            reasons.add("it needs more than " + Job.FEW_ROWS + " queries for each key head");
        }
        if (HopperShapes.forward(job).isEmpty()) {
            reasons.add("it needs pages of 8, 16, 32 or a multiple of 64 keys, but they have "
                    + job.variant().pageSize());
        }

        return reasons;
    }

    static boolean gainsBySplits(Job job) {
        int rows = 2 * Warpgroup.ROWS;
        double idle = 1 - (double) job.byQueries(rows).blocks() / job.device().multiprocessors();
        long keys = job.keysSeen(rows);
        return (idle > 0.7 && keys >= KEYS_WORTH_SPLITTING) || (idle > 0.5 && keys >= 4 * KEYS_WORTH_SPLITTING);
    }

    private static HopperForward recipe(Job job, Tiling tiling) {
        return new HopperForward(job.variant(), new TileShape(tiling.blockM(), tiling.blockN()));
    }

    private static Launch launch(Job job, HopperRecipe recipe, Grid jobs, Arguments arguments) {
        int blocks = job.device().multiprocessors();
        Grid grid = withLongEnding(jobs, blocks);
        return new Launch(recipe, Math.min(grid.blocks(), blocks), grid.in(arguments));
    }

    private static Grid grid(Job job, Traffic traffic) {
        int rows = traffic.shape().rows();
        Sequence last = job.problem().sequences().getLast();
        return traffic.ownsKeys()
                ? job.tightened(job.byKeys(rows), last.keyStart() + last.keyLength(), rows)
                : job.tightened(job.byQueries(rows), job.queryEnd(), rows);
    }

    /** Widens the sections until the last has about two jobs for each block, so that short jobs can even out long ones. */
    private static Grid withLongEnding(Grid grid, int blocks) {
        long heads = grid.batch() * grid.heads();
        long fewest = Math.min(heads, Math.ceilDiv(15L * blocks / 8, Math.max(1, grid.tiles())));
        long section = Math.max(1, Math.max(grid.section(), fewest));
        while ((heads - 1) % section + 1 < fewest) {
            section++;
        }
        return new Grid(grid.batch(), grid.heads(), grid.tiles(), section);
    }
}
