package dev.attention4j.cli;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Engine;
import dev.attention4j.Options;
import dev.attention4j.internal.plan.NamedCard;
import dev.attention4j.internal.plan.Planner;
import java.util.Set;
import picocli.CommandLine.Option;

/** The flag that plans for a card which the machine need not have. */
final class CardFlag {
    @Option(
            names = "--card",
            paramLabel = "CARD",
            description = "Plan tensor-core for one of ${COMPLETION-CANDIDATES}, which need not be here.")
    private NamedCard card;

    boolean isGiven() {
        return card != null;
    }

    Planner planner() {
        return isGiven() ? card.planner() : Planner.INSTALLED;
    }

    Options applyTo(Options options) {
        require(
                !isGiven()
                        || (options.device().isEmpty()
                                && Set.of(Engine.AUTO, Engine.TENSOR_CORE).contains(options.engine())),
                () -> "--card plans for tensor-core, so it takes no --device and no other --engine");
        return isGiven() ? options.withEngine(Engine.TENSOR_CORE) : options;
    }
}
