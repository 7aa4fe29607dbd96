package dev.attention4j.internal.tensorcore;

import dev.attention4j.Gradient;
import dev.attention4j.kernels.attention.Variant;
import dev.attention4j.kernels.hopper.HopperKeyGradients;
import dev.attention4j.kernels.hopper.HopperQueryGradient;
import dev.attention4j.kernels.hopper.HopperRecipe;
import dev.attention4j.kernels.hopper.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The tiles of the {@code wgmma} kernels. */
final class HopperShapes {
    private HopperShapes() {}

    static Shape override(String kernel, Shape shape) {
        String text = System.getProperty("hopper." + kernel, "");
        if (text.isEmpty()) return shape;
        String[] p = text.split(",");
        return new Shape(Integer.parseInt(p[0]), Integer.parseInt(p[1]), Integer.parseInt(p[2]));
    }

    static Shape forward(Job job) {
        return forwardChoices(job).getFirst();
    }

    static List<Shape> forwardChoices(Job job) {
        if (job.size() <= 128) {
            return List.of(new Shape(128, 128, job.hasCostlyScores() ? 0 : 2));
        }
        return List.of(new Shape(128, job.problem().valueSize() <= 128 ? 96 : 64, 0));
    }

    static List<HopperRecipe> backward(Job job, Set<Gradient> wanted, boolean atomic) {
        Variant variant = job.variant();
        boolean keys = wanted.contains(Gradient.K);
        boolean values = wanted.contains(Gradient.V);
        if (atomic) {
            return List.of(new HopperKeyGradients(variant, override("a", new Shape(128, variant.headSize() > 64 ? 64 : 128, 0)), true, values, true));
        }
        boolean large = job.size() > 128;
        Shape byKeys = override("kv", new Shape(128, large || job.hasCostlyScores() && job.size() > 64 ? 32 : 64, 0));
        List<HopperRecipe> recipes = new ArrayList<>();
        if (wanted.contains(Gradient.Q)) {
            recipes.add(new HopperQueryGradient(variant, override("q", new Shape(128, large ? 32 : 64, 0))));
        }
        if (keys) {
            recipes.add(new HopperKeyGradients(variant, byKeys, true, values && !large, false));
        }
        if (values && (large || !keys)) {
            recipes.add(new HopperKeyGradients(variant, byKeys, false, true, false));
        }
        return recipes;
    }
}
