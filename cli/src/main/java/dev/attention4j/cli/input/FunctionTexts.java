package dev.attention4j.cli.input;

import dev.attention4j.Options;
import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.internal.function.FunctionText;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The texts of a score function and a mask function, which can be read once their tables are there. */
public record FunctionTexts(Optional<String> score, Optional<String> visible) {
    /** Adds the functions. Every float table that the score function reads is trained, in the order of {@link #trained}. */
    Options applyTo(Options base, Map<String, Tensor> tables) {
        Options options = base;
        if (score.isPresent()) {
            ScoreFunction function = FunctionText.score(score.get(), tables);
            options = options.withScore(
                    function,
                    trained(function, tables).stream().map(tables::get).toList());
        }
        return visible.isEmpty() ? options : options.withVisible(FunctionText.visible(visible.get(), tables));
    }

    /** Returns the names of the tables that have a gradient. */
    static List<String> trained(ScoreFunction function, Map<String, Tensor> tables) {
        return FunctionText.tablesOf(function).stream()
                .distinct()
                .filter(name -> tables.get(name).type().isFloat())
                .toList();
    }

    /** Returns the names of the tables that the options' functions read. */
    static List<String> tablesOf(Options options) {
        return Stream.concat(options.score().stream(), options.visible().stream())
                .flatMap(function -> FunctionText.tablesOf(function).stream())
                .toList();
    }
}
