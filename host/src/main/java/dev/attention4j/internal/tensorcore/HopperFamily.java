package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.Tiling;
import dev.attention4j.internal.cuda.CudaDevice;
import dev.attention4j.internal.engine.Estimate;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.kernels.attention.Arguments;
import dev.attention4j.kernels.attention.Grid;
import dev.attention4j.kernels.hopper.HopperForward;
import dev.attention4j.kernels.hopper.HopperRecipe;
import dev.attention4j.kernels.hopper.Shape;
import dev.attention4j.kernels.ptx.Fragment;
import dev.attention4j.kernels.ptx.Warpgroup;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The {@code wgmma} kernels, for long queries on sm_90. */
final class HopperFamily implements KernelFamily {
    private static final int ARCHITECTURE = 90;
    private static final int OLDEST_DRIVER = 12010;

    /** From this many on, splitting the keys gains more than these kernels do. */
    private static final int WORTHWHILE_SPLITS = 3;

    private static final double OPERATIONS_PER_SECOND = 5e12;

    @Override
    public String name() {
        return "wgmma";
    }

    @Override
    public Tiling tiling(Job job) {
        Tiling requested = job.requested();
        Shape best = HopperShapes.forward(job);
        int rows = requested.threads() > Warpgroup.THREADS ? (requested.threads() / Warpgroup.THREADS - 1) * Warpgroup.ROWS : best.rows();
        Tiling blocks = requested.orElse(Tiling.AUTO.withBlocks(rows, best.columns()));
        return blocks.orElse(tiling(recipe(job, blocks)));
    }

    @Override
    public List<String> objections(Job job, Tiling tiling) {
        List<String> reasons = objections(job);
        if (job.fewQueries()) {
            reasons.add("it needs more than " + Job.FEW_ROWS + " queries for each key head");
        } else if (tiling.splits() > 1 || gainsBySplits(job)) {
            reasons.add("it does not split the keys");
        }
        if (reasons.isEmpty() && !candidates(job).contains(tiling)) {
            reasons.add("the tiling is none of its own, which attn tune --list shows");
        }
        return reasons;
    }

    @Override
    public List<Tiling> candidates(Job job) {
        if (job.fewQueries() || !objections(job).isEmpty()) {
            return List.of();
        }
        return HopperShapes.forwardChoices(job).stream()
                .map(shape -> tiling(new HopperForward(job.variant(), shape)))
                .toList();
    }

    @Override
    public Estimate estimate(Job job, Tiling tiling) {
        Problem problem = job.problem();
        long rounds = Math.ceilDiv(job.byQueries(tiling.blockM()).blocks(), job.device().multiprocessors());
        long steps = Math.ceilDiv(job.keysSeen(tiling.blockM()), tiling.blockN());
        double operations = 2.0 * tiling.blockM() * tiling.blockN() * (problem.headSize() + problem.valueSize());
        return new Estimate(
                Fragment.SIZE + "x" + tiling.blockN(),
                recipe(job, tiling).sharedBytes(),
                rounds * (steps + 1) * operations / OPERATIONS_PER_SECOND);
    }

    @Override
    public Launch forward(Job job, Tiling tiling, Arguments arguments) {
        return launch(job, new HopperForward(job.variant(), HopperShapes.override("f", recipe(job, tiling).shape())), arguments);
    }

    @Override
    public Optional<List<Launch>> backward(Job job, Set<Gradient> wanted, boolean atomic, Arguments arguments) {
        if (job.fewQueries() || !objections(job).isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(HopperShapes.backward(job, wanted, atomic).stream()
                .map(recipe -> launch(job, recipe, arguments))
                .toList());
    }

    private static List<String> objections(Job job) {
        CudaDevice device = job.device();
        List<String> reasons = new ArrayList<>();
        if (device.architecture() != ARCHITECTURE || !Boolean.getBoolean("hopper")) {
            reasons.add("it needs sm_" + ARCHITECTURE + ", but the card is sm_" + device.architecture());
        } else if (device.driverVersion() < OLDEST_DRIVER) {
            reasons.add("it needs a driver for CUDA " + CudaDevice.version(OLDEST_DRIVER) + ", but this one is for "
                    + CudaDevice.version(device.driverVersion()));
        }
        if (job.variant().pageSize() > 0) {
            reasons.add("it does not read pages");
        }
        if (job.variant().accessBytes() < Alignment.WIDEST) {
            reasons.add("it needs contiguous rows that start at multiples of 16 bytes, in rising order");
        }
        return reasons;
    }

    private static boolean gainsBySplits(Job job) {
        return job.requested().equals(Tiling.AUTO) && job.keysSeen(Warpgroup.ROWS) >= 2048 && new MmaFamily().tiling(job).splits() >= WORTHWHILE_SPLITS;
    }

    private static HopperForward recipe(Job job, Tiling tiling) {
        return new HopperForward(job.variant(), HopperShapes.forwardChoices(job).stream()
                .filter(shape -> shape.rows() == tiling.blockM() && shape.columns() == tiling.blockN())
                .findFirst().orElse(HopperShapes.forward(job)));
    }

    private static Tiling tiling(HopperForward recipe) {
        Shape shape = recipe.shape();
        return new Tiling(shape.rows(), shape.columns(), shape.threads(), recipe.traffic().stages(), 1);
    }

    /** Widens the sections until the last has about two jobs for each block, so that short jobs can even out long ones. */
    private static Grid withLongEnding(Grid grid, int blocks) {
        long heads = grid.batch() * grid.heads();
        long fewest = Math.min(heads, Math.ceilDiv(15L * blocks / 8, Math.max(1, grid.tiles())));
        long section = Math.max(1, Math.max(grid.section(), fewest));
        while ((heads - 1) % section + 1 < fewest) {
            section++;
        }
        return new Grid(grid.batch(), grid.heads(), grid.tiles(), section * Integer.getInteger("hopper.section", 1));
    }

    private static Launch launch(Job job, HopperRecipe recipe, Arguments arguments) {
        int rows = recipe.traffic().shape().rows();
        Grid grid = recipe.traffic().ownsKeys() ? job.byKeys(rows) : job.byQueries(rows);
        grid = withLongEnding(grid, job.device().multiprocessors());
        return new Launch(recipe, Math.min(grid.blocks(), job.device().multiprocessors()), grid.in(arguments));
    }
}
