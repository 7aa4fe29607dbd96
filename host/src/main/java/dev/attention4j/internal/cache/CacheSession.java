package dev.attention4j.internal.cache;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Counters;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.cache.Ledger.Growth;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Dropout;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import dev.attention4j.internal.problem.Sequences;
import dev.attention4j.internal.problem.Settings;
import dev.attention4j.internal.problem.Slot;
import dev.attention4j.internal.problem.Storage;
import dev.attention4j.internal.problem.Views;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A cache's pages on their device, and the steps that write and read them. Each step checks all before it acts. */
public final class CacheSession implements AutoCloseable {
    private final CacheShape shape;
    private final Options options;
    private final Views views;
    private final Ledger ledger;
    private final PageTable table;
    private final Route route;
    private final Session session;

    /** @param perHead the slopes and sinks, if any, each {@code [H]} */
    public CacheSession(Planner planner, CacheShape shape, Options options, Map<Slot, Tensor> perHead) {
        this.shape = shape;
        this.options = options;
        views = new Views(options.layout(), true);
        ledger = new Ledger(shape.pages(), shape.pageSize(), shape.longest());
        table = new PageTable(shape.sequences(), (int) shape.tableWidth());
        route = planner.route(capacity(perHead), options, Planner.Residence.DEVICE);
        session = route.open();
        try {
            session.upload(route.problem(), perHead.keySet());
        } catch (RuntimeException e) {
            session.close();
            throw e;
        }
    }

    public Route route() {
        return route;
    }

    public Ledger ledger() {
        return ledger;
    }

    public void append(List<Growth> growths, Tensor k, Tensor v) {
        long tokens = tokens(growths);
        Tensor keys = stored(Slot.K, k, tokens, shape.keys());
        Tensor values = stored(Slot.V, v, tokens, shape.values());
        ledger.requireRoom(growths);
        long[] rows = ledger.grow(growths, session::copyPage);
        for (int from = 0; from < rows.length; from += shape.stepTokens()) {
            int to = (int) Math.min(rows.length, (long) from + shape.stepTokens());
            session.append(keys.slice(2, from, to), values.slice(2, from, to), Arrays.copyOfRange(rows, from, to));
        }
    }

    /** Describes a step in which each sequence's last tokens are the queries. */
    public Call describe(List<Growth> batch, Tensor q) {
        long tokens = tokens(batch);
        require(
                batch.size() <= shape.sequences() && tokens <= shape.stepTokens(),
                () -> "a step may have " + shape.sequences() + " sequences and " + shape.stepTokens()
                        + " queries, but has " + batch.size() + " and " + tokens + "; take several steps, or build a"
                        + " cache for larger ones");
        Tensor like = shape.queries();
        Checks.requireLike(Slot.Q, q, Tensor.placeholder(like.type(), tokens, like.size(1), like.size(3)));
        Checks.requireOnHost(Slot.Q, q);
        List<Sequence> sequences = new ArrayList<>();
        long start = 0;
        for (Growth member : batch) {
            sequences.add(Sequences.of(
                    options, start, member.tokens(), 0, member.entry().length()));
            start += member.tokens();
        }
        Problem problem = route.problem()
                .with(Slot.Q, views.inward(Slot.Q, q))
                .with(Slot.PAGE_TABLE, table.tensor(batch.size()))
                .withSequences(sequences);
        return new Call(Inputs.of(q, shape.keys(), shape.values()), views, problem);
    }

    public void attend(List<Growth> batch, Call call, Result into) {
        Map<Slot, Tensor> targets = Checks.writable(call.targets(into));
        if (call.problem().isEmpty()) {
            return;
        }
        Optional<int[]> changed = table.list(batch.stream().map(Growth::entry).toList());
        try {
            session.upload(call.problem(), changed.isPresent() ? Set.of(Slot.Q) : Set.of(Slot.Q, Slot.PAGE_TABLE));
            changed.filter(entries -> entries.length > 0).ifPresent(entries -> session.remap(call.problem(), entries));
        } catch (RuntimeException e) {
            table.invalidate();
            throw e;
        }
        session.forward();
        targets.forEach(session::download);
    }

    public Counters counters() {
        return session.counters();
    }

    @Override
    public void close() {
        session.close();
    }

    private Problem capacity(Map<Slot, Tensor> perHead) {
        Map<Slot, Tensor> inputs =
                new EnumMap<>(Map.of(Slot.Q, shape.queries(), Slot.K, shape.keys(), Slot.V, shape.values()));
        inputs.put(Slot.PAGE_TABLE, table.tensor(shape.sequences()));
        perHead.forEach((slot, tensor) -> {
            Checks.requirePerHead(slot, tensor, shape.queries().size(1));
            Checks.requireOnHost(slot, tensor);
            inputs.put(slot, views.inward(slot, tensor.copyAs(tensor.type())));
        });
        // Engines choose their tiles for this step: one long prefill, beside sequences that have no query.
        List<Sequence> sequences = new ArrayList<>(Collections.nCopies(
                shape.sequences(), Sequences.of(options, shape.stepTokens(), 0, 0, shape.longest())));
        sequences.set(0, Sequences.of(options, 0, shape.stepTokens(), 0, shape.longest()));
        return new Problem(
                inputs,
                Storage.PACKED_PAGED,
                List.copyOf(sequences),
                Optional.empty(),
                Settings.of(options, shape.queries().size(3), Set.of()),
                new Dropout(options.dropout(), options.seed()));
    }

    /** Returns the engines' view of new keys or values, in the type of the pages. */
    private Tensor stored(Slot slot, Tensor given, long tokens, Tensor pages) {
        Checks.requireFloat(slot, given);
        Checks.requireLike(slot, given, Tensor.placeholder(given.type(), tokens, pages.size(1), pages.size(3)));
        Checks.requireOnHost(slot, given);
        return views.inward(slot, given.type() == shape.storedType() ? given : given.copyAs(shape.storedType()));
    }

    private static long tokens(List<Growth> growths) {
        long tokens = growths.stream().mapToLong(Growth::tokens).sum();
        require(tokens < 1 << 30, () -> "a step must have fewer than 2^30 tokens, but has " + tokens);
        return tokens;
    }
}
