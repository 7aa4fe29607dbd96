package dev.attention4j.djl;

import ai.djl.Model;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;

/** A trainer whose collectors are {@link AttentionCollector}s, for {@code EasyTrain} or a loop of your own. */
public final class AttentionTrainer extends Trainer {
    /** Takes the place of {@code model.newTrainer(config)}. Frozen parameters stay frozen. */
    public AttentionTrainer(Model model, TrainingConfig config) {
        super(model, config);
        for (var rule : config.getInitializers()) {
            model.getBlock().setInitializer(rule.getKey(), rule.getValue());
        }
    }

    @Override
    public GradientCollector newGradientCollector() {
        return AttentionCollector.open();
    }
}
