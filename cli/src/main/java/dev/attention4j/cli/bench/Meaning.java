package dev.attention4j.cli.bench;

import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The options that say what is computed, as words of a label and as fields of a row. */
record Meaning(Options options) {
    List<String> words() {
        List<String> words = new ArrayList<>();
        words.add(options.isCausal() ? "causal" : "");
        words.add(hasWindow() ? "window=" + options.windowLeft() + "," + options.windowRight() : "");
        options.queryOffset().ifPresent(offset -> words.add("offset=" + offset));
        options.softcap().ifPresent(cap -> words.add("softcap=" + cap));
        options.score().ifPresent(score -> words.add("score=" + score));
        options.visible().ifPresent(visible -> words.add("visible=" + visible));
        words.add(options.dropout() > 0 ? "dropout=" + options.dropout() : "");
        words.add(options.layout() == Layout.BSHD ? "bshd" : "");
        words.add(options.isBatchInvariant() ? "batch-invariant" : "");
        words.removeIf(String::isEmpty);
        return words;
    }

    Row row() {
        Row row = Row.EMPTY
                .with(Field.CAUSAL, options.isCausal())
                .with(Field.WINDOW_LEFT, options.windowLeft())
                .with(Field.WINDOW_RIGHT, options.windowRight())
                .with(Field.SCALE, options.scale().orElse(Double.NaN))
                .with(Field.SOFTCAP, options.softcap().orElse(Double.NaN))
                .with(Field.DROPOUT, options.dropout())
                .with(Field.LAYOUT, options.layout().name().toLowerCase(Locale.ROOT))
                .with(Field.REPEATABLE, options.isRepeatable());
        row = options.isBatchInvariant() ? row.with(Field.BATCH_INVARIANT, true) : row;
        row = options.score().isPresent()
                ? row.with(Field.SCORE, options.score().get().toString())
                : row;
        row = options.visible().isPresent()
                ? row.with(Field.VISIBLE, options.visible().get().toString())
                : row;
        return options.queryOffset().isPresent()
                ? row.with(Field.QUERY_OFFSET, options.queryOffset().getAsLong())
                : row;
    }

    boolean hasWindow() {
        return options.windowLeft() != Options.NO_LIMIT || options.windowRight() != Options.NO_LIMIT;
    }
}
