package dev.attention4j.djl;

import ai.djl.Model;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.LayerNorm;
import ai.djl.nn.transformer.ScaledDotProductAttentionBlock;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.initializer.NormalInitializer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.attention4j.Options;
import java.util.List;

/**
 * A two-layer transformer with residual connections, and its trainer. The same seed gives each kind the same weights.
 */
record Transformer(Model model, Trainer trainer) implements AutoCloseable {
    enum Kind {
        DJL,
        OURS,
        OURS_WITH_CUTS
    }

    static Transformer of(Kind kind, int width, int heads) {
        var net = new SequentialBlock().add(Linear.builder().setUnits(width).build());
        for (int layer = 0; layer < 2; layer++) {
            if (kind == Kind.OURS_WITH_CUTS) {
                net.addSingleton(AttentionCollector::cut);
            }
            net.add(residual(
                    kind == Kind.DJL ? djl(width, heads) : new MultiHeadAttention(width, heads, Options.defaults())));
            net.add(residual(new SequentialBlock()
                    .add(Linear.builder().setUnits(4L * width).build())
                    .add(Activation::gelu)
                    .add(Linear.builder().setUnits(width).build())));
        }
        Model model = Model.newInstance("transformer");
        model.setBlock(net);
        var config = new DefaultTrainingConfig(Loss.l2Loss())
                .optInitializer(new NormalInitializer((float) Math.sqrt(0.5 / width)), Parameter.Type.WEIGHT)
                .optOptimizer(Optimizer.sgd()
                        .setLearningRateTracker(Tracker.fixed(0.02f))
                        .build());
        Trainer trainer = kind == Kind.DJL ? model.newTrainer(config) : new AttentionTrainer(model, config);
        trainer.getManager().getEngine().setRandomSeed(1);
        trainer.initialize(new Shape(1, 1, width));
        return new Transformer(model, trainer);
    }

    static Block djl(int width, int heads) {
        return ScaledDotProductAttentionBlock.builder()
                .setEmbeddingSize(width)
                .setHeadCount(heads)
                .optAttentionProbsDropoutProb(0)
                .build();
    }

    /** Learns to reverse made-up sequences for one step, and returns the loss. */
    float step(Shape shape) {
        try (var manager = trainer.getManager().newSubManager()) {
            var tokens = manager.arange((float) shape.size()).mul(0.37f).sin().reshape(shape);
            float loss;
            try (GradientCollector collector = trainer.newGradientCollector()) {
                var value = trainer.getLoss().evaluate(new NDList(tokens.flip(1)), trainer.forward(new NDList(tokens)));
                collector.backward(value);
                loss = value.getFloat();
            }
            trainer.step();
            return loss;
        }
    }

    @Override
    public void close() {
        trainer.close();
        model.close();
    }

    private static Block residual(Block inner) {
        Block normed =
                new SequentialBlock().add(LayerNorm.builder().axis(2).build()).add(inner);
        return new ParallelBlock(
                both -> new NDList(both.get(0).head().add(both.get(1).head())),
                List.of(Blocks.identityBlock(), normed));
    }
}
