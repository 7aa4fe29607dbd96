package dev.attention4j.internal.cache;

import dev.attention4j.Counters;
import dev.attention4j.DataType;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.internal.base.Checks;
import dev.attention4j.internal.engine.Pass;
import dev.attention4j.internal.engine.Store;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.memory.Tensors;
import dev.attention4j.internal.memory.WorkQueue;
import dev.attention4j.internal.plan.Lane;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Dropout;
import dev.attention4j.internal.problem.Outputs;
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
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;

/**
 * The pages of all of a cache's layers on their device, and the steps that write and read them. Each step checks all
 * before it acts. For one thread at a time.
 */
public final class CacheLayers implements AutoCloseable {
    private static final Set<Slot> TABLE = Set.of(Slot.PAGE_TABLE);
    private static final List<Slot> PAGES = List.of(Slot.K, Slot.V, Slot.K_SCALE, Slot.V_SCALE);
    private static final Set<Pass> FORWARD = Set.of(Pass.FORWARD);

    final Planner planner;
    final CacheShape shape;
    final Options options;
    final Lane lane;
    final Views views;
    final PageWriter writer;
    final StepFunctions functions;
    private final Ledger ledger;
    private final Route route;
    private final Store store;
    private final PageTable table;
    private final Optional<Mailbox> mailbox;
    /** For each layer, the largest step on its pages in the store. */
    private final List<Problem> layers = new ArrayList<>();

    private Tensor tableInStore;
    private int[] places = {};
    private Tensor placesView = Tensor.of(places, 0, 2);
    /** Counts what the host's engine reads in place as if it had crossed, so that counters mean the same everywhere. */
    private long readInPlace;

    /**
     * Allocates the pages and compiles the kernels.
     *
     * @param perHead the slopes and sinks, if any, each {@code [H]}
     */
    public CacheLayers(
            Planner planner, CacheShape shape, Options given, Optional<WorkQueue> stream, Map<Slot, Tensor> perHead) {
        this.planner = planner;
        this.shape = shape;
        Sequences.requireFew(shape.sequences(), Sequences.OWN_BYTES);
        perHead.forEach((slot, tensor) -> {
            Checks.requirePerHead(slot, tensor, shape.queries().size(1));
            Tensors.requireUsable(slot, tensor);
        });
        functions = new StepFunctions(shape, given, Optional.ofNullable(perHead.get(Slot.ALIBI_SLOPES)));
        options = functions.options();
        views = new Views(options.layout(), Storage.PACKED_PAGED);
        Problem capacity = capacity(perHead);
        route = planner.route(capacity, options, Planner.Residence.DEVICE, planner.cardOf(stream, Map.of(), Map.of()));
        lane = route.target()
                .open(capacity, stream.filter(queue -> route.target().runsOn(queue, capacity)));
        store = lane.session().store();
        writer = new PageWriter(shape, store, lane.queue());
        ledger = new Ledger(shape.pages(), shape.pageSize(), shape.longest(), shape.sliding(), writer::copy);
        try {
            allocate(capacity);
            table = new PageTable(shape.sequences(), (int) shape.tableWidth());
            mailbox = Mailbox.of(this);
        } catch (RuntimeException | Error e) {
            lane.close();
            throw e;
        }
    }

    public CacheShape shape() {
        return shape;
    }

    public Route route() {
        return route;
    }

    public Ledger ledger() {
        return ledger;
    }

    public WorkQueue queue() {
        return lane.queue();
    }

    public Ledger.Entry newEntry() {
        return ledger.newEntry(shape.layers());
    }

    public int layers() {
        return shape.layers();
    }

    public void append(int layer, List<Ledger.Growth> growths, Tensor k, Tensor v) {
        int tokens = requireNew(growths, k, v);
        ledger.makeRoom(growths, layer, 1);
        if (places.length != 2 * tokens) {
            places = new int[2 * tokens];
            placesView = Tensor.of(places, tokens, 2);
        }
        ledger.locate(growths, layer, 0, places, 0);
        if (mailbox.isEmpty() || !mailbox.get().write(layer, k, v, placesView)) {
            write(layer, k, v, placesView);
        }
        for (Ledger.Growth growth : growths) {
            growth.entry().wrote(layer, growth.tokens());
        }
    }

    /** Attends with each sequence's last tokens as the queries. */
    public void attend(int layer, List<Ledger.Growth> batch, Tensor q, Map<Slot, Tensor> outputs) {
        requireStep(batch, q, outputs);
        boolean onHost =
                !Tensors.isOnCard(outputs.get(Slot.OUT)) && !Tensors.isOnCard(outputs.getOrDefault(Slot.LSE, q));
        attend(layer, batch, q, onHost, () -> outputs);
    }

    /** The same for queries on the host, into new tensors there, which may be allocated while the card is at work. */
    public Result attend(int layer, List<Ledger.Growth> batch, Tensor q) {
        requireQueries(batch, q);
        Map<Slot, Tensor> outputs = attend(
                layer,
                batch,
                q,
                true,
                () -> Outputs.of(newResult(q, like -> Tensor.allocate(like.type(), like.shape()))));
        return new Result(outputs.get(Slot.OUT), outputs.get(Slot.LSE));
    }

    public void requireQueries(List<Ledger.Growth> batch, Tensor q) {
        shape.requireQueries(batch.size(), tokens(batch), q);
    }

    public Counters counters() {
        return lane.session()
                .counters()
                .plus(new Counters(0, 0, readInPlace + writer.uncountedBytes(), 0))
                .plus(mailbox.map(Mailbox::counters).orElse(Counters.ZERO));
    }

    @Override
    public void close() {
        lane.close();
        mailbox.ifPresent(Mailbox::close);
    }

    /** Returns tensors for the result of checked queries, each made like a placeholder. */
    public Result newResult(Tensor q, UnaryOperator<Tensor> allocate) {
        return new Result(
                allocate.apply(shape.tokens(Slot.OUT, q.size(0))), allocate.apply(shape.tokens(Slot.LSE, q.size(0))));
    }

    void requireStep(List<Ledger.Growth> batch, Tensor q, Map<Slot, Tensor> outputs) {
        requireQueries(batch, q);
        shape.requireOutputs(q.size(0), outputs);
    }

    /** Checks new keys and values, and returns their tokens. */
    int requireNew(List<Ledger.Growth> growths, Tensor k, Tensor v) {
        long tokens = tokens(growths);
        shape.requireNew(Slot.K, k, tokens);
        shape.requireNew(Slot.V, v, tokens);
        return (int) tokens;
    }

    void write(int layer, Tensor k, Tensor v, Tensor rows) {
        writer.write(layer, layers.get(layer), k, v, rows);
    }

    Problem layer(int layer) {
        return layers.get(layer);
    }

    static Problem onPagesOf(Problem pages, Problem step) {
        Map<Slot, Tensor> inputs = new EnumMap<>(step.inputs());
        PAGES.stream().filter(pages::has).forEach(slot -> inputs.put(slot, pages.tensor(slot)));
        return step.withInputs(inputs);
    }

    Store store() {
        return store;
    }

    Tensor tableInStore() {
        return tableInStore;
    }

    /** Returns a step's sequences, given the keys of each. */
    List<Sequence> sequences(List<Ledger.Growth> batch, ToLongFunction<Ledger.Growth> keys) {
        Sequence[] sequences = new Sequence[batch.size()];
        long start = 0;
        for (int n = 0; n < sequences.length; n++) {
            int tokens = batch.get(n).tokens();
            sequences[n] = Sequences.of(options, start, tokens, 0, keys.applyAsLong(batch.get(n)));
            start += tokens;
        }
        return Arrays.asList(sequences);
    }

    /** Runs a checked step on a lane. Queries that an output overlaps go to its store first. */
    void run(Lane on, Problem pages, Tensor q, Map<Slot, Tensor> outputs) {
        Map<Slot, Tensor> targets = Outputs.map(outputs, views::inward);
        boolean overlaps = Segments.overlap(q, outputs.get(Slot.OUT))
                || (outputs.containsKey(Slot.LSE) && Segments.overlap(q, outputs.get(Slot.LSE)));
        Problem step = pages.with(Slot.Q, views.inward(Slot.Q, q));
        Store own = on.session().store();
        boolean moves = overlaps && own.takes(q);
        readInPlace += own.takes(q) && !moves && !Tensors.isOnCard(q) ? Tensors.bytes(q) : 0;
        on.start(FORWARD, moves ? own.upload(step, Set.of(Slot.Q)) : step, targets);
        on.finish();
    }

    static long tokens(List<Ledger.Growth> growths) {
        long tokens = 0;
        for (int n = 0; n < growths.size(); n++) {
            tokens += growths.get(n).tokens();
        }
        if (tokens >= 1 << 30) {
            throw new IllegalArgumentException("a step must have fewer than 2^30 tokens, but has " + tokens);
        }
        return tokens;
    }

    private Map<Slot, Tensor> attend(
            int layer, List<Ledger.Growth> batch, Tensor q, boolean toHost, Supplier<Map<Slot, Tensor>> newOutputs) {
        if (q.size(0) == 0) {
            return newOutputs.get();
        }
        ledger.requireWindows(batch, layer);
        sendFunctions(layer, batch);
        sendTable(batch);
        boolean mailed = toHost && mailbox.isPresent() && mailbox.get().start(layer, batch, q);
        Map<Slot, Tensor> outputs = newOutputs.get();
        if (mailed) {
            mailbox.get().deliver(outputs);
        } else {
            mailbox.ifPresent(Mailbox::forgetBatch);
            Problem step = layers.get(layer).with(Slot.PAGE_TABLE, tableInStore);
            run(
                    lane,
                    step.withSequences(sequences(batch, growth -> growth.entry().written(layer))),
                    q,
                    outputs);
        }
        ledger.slide(batch, layer);
        return outputs;
    }

    private void sendFunctions(int layer, List<Ledger.Growth> batch) {
        Problem now = functions.send(layers.get(layer), batch, store);
        if (now.scoring().isPresent()
                && !now.scoring()
                        .get()
                        .arguments()
                        .equals(layers.get(layer).scoring().orElseThrow().arguments())) {
            mailbox.ifPresent(Mailbox::forgetBatch);
            layers.replaceAll(pages -> pages.withScoring(now.scoring().get()));
        }
    }

    private void sendTable(List<Ledger.Growth> batch) {
        Optional<int[]> changed = table.list(batch);
        Tensor listed = table.tensor(batch.size());
        try {
            if (changed.isEmpty()) {
                tableInStore = store.upload(layers.getFirst().with(Slot.PAGE_TABLE, listed), TABLE)
                        .tensor(Slot.PAGE_TABLE);
            } else if (changed.get().length > 0) {
                store.remap(listed, changed.get());
            }
        } catch (RuntimeException e) {
            table.invalidate();
            throw e;
        }
    }

    private Problem capacity(Map<Slot, Tensor> perHead) {
        Map<Slot, Tensor> inputs =
                new EnumMap<>(Map.of(Slot.Q, shape.queries(), Slot.K, shape.keys(), Slot.V, shape.values()));
        inputs.put(Slot.PAGE_TABLE, Tensor.placeholder(DataType.INT32, shape.sequences(), 1, 1, shape.tableWidth()));
        shape.scales().forEach((slot, scales) -> inputs.put(slot, scales.ofPages(shape.keys())));
        perHead.forEach((slot, tensor) -> inputs.put(slot, views.inward(slot, tensor.copyAs(tensor.type()))));
        if (shape.draftNodes() > 0) {
            // The score function has them.
            inputs.remove(Slot.ALIBI_SLOPES);
        }
        // Engines choose their tiles for this step: one long prefill, beside sequences that have no query.
        List<Sequence> sequences = new ArrayList<>(Collections.nCopies(
                shape.sequences(), Sequences.of(options, shape.stepTokens(), 0, 0, shape.longest())));
        sequences.set(0, Sequences.of(options, 0, shape.stepTokens(), 0, shape.longest()));
        Settings settings = Settings.of(options, shape.queries().size(3), Set.of());
        var problem = new Problem(
                inputs,
                Storage.PACKED_PAGED,
                List.copyOf(sequences),
                Optional.empty(),
                shape.latent() ? settings.asLatent() : settings,
                new Dropout(options.dropout(), options.seed()));
        return functions.read(problem, List.of());
    }

    private void allocate(Problem capacity) {
        Map<Slot, Tensor> inputs = new EnumMap<>(capacity.withoutElements().inputs());
        Map<Slot, Tensor> results = new EnumMap<>(Slot.class);
        capacity.outputs().forEach(slot -> results.put(slot, capacity.like(slot)));
        Map<Slot, Tensor> all = new EnumMap<>(inputs);
        all.keySet().removeIf(slot -> !capacity.stores(slot));
        all.putAll(results);
        store.reserve(all);
        inputs.replaceAll((slot, like) -> capacity.stores(slot) ? store.buffer(slot, like) : like);
        results.replaceAll(store::buffer);
        Problem placed = capacity.withInputs(inputs);
        tableInStore = placed.tensor(Slot.PAGE_TABLE);
        // Prefill, decode, and the few queries between them each have their kernels.
        lane.session().prepare(FORWARD, placed, results);
        for (long queries : List.of(1, Math.max(1, 64 / capacity.group()))) {
            long length = Math.min(queries, capacity.queryCapacity());
            lane.session()
                    .prepare(FORWARD, placed.withSequences(List.of(new Sequence(0, length, 0, length, 0))), results);
        }
        store.upload(capacity, capacity.inputSlots());
        for (long first = 0; first < shape.keys().size(0); first += shape.pages()) {
            Map<Slot, Tensor> own = new EnumMap<>(inputs);
            for (Slot slot : PAGES) {
                if (placed.has(slot) && own.get(slot).size(0) > 1) {
                    own.put(slot, own.get(slot).slice(0, first, first + shape.pages()));
                }
            }
            layers.add(placed.withInputs(own));
        }
    }
}
