package dev.attention4j.cli.input;

import dev.attention4j.Options;
import dev.attention4j.Plan;
import dev.attention4j.Tensor;
import dev.attention4j.internal.function.Linker;
import dev.attention4j.internal.plan.Planner;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;

/** A planned call on tensors from files, with room for every result that they have. */
public final class Execution {
    private final Route route;
    private final Call call;
    private final Map<Slot, Tensor> outputs = new EnumMap<>(Slot.class);
    private final Map<Slot, Tensor> views;
    private final SequencedMap<String, Tensor> results = new LinkedHashMap<>();
    private final Optional<LatentGradient> latentDk;
    private final SequencedMap<String, Tensor> tableGradients;

    public Execution(Given given) {
        Options options = given.options();
        call = Call.of(given.inputs(), options, given.gradients());
        route = Planner.INSTALLED.route(call.problem(), options);
        for (Slot slot : call.problem().outputs()) {
            Tensor result =
                    Tensor.allocate(call.like(slot).type(), call.like(slot).shape());
            outputs.put(slot, result);
            boolean lifted = slot.axes() == Slot.Axes.QUERIES || slot.axes() == Slot.Axes.KEYS;
            results.put(slot.toString(), lifted ? given.lift().lower(result) : result);
        }
        views = call.targets(outputs);
        latentDk = given.inputs().isLatent() && outputs.containsKey(Slot.DK)
                ? Optional.of(new LatentGradient(results.get("dk"), results.remove("dv")))
                : Optional.empty();
        latentDk.ifPresent(dk -> results.put("dk", dk.sum()));
        tableGradients = results.remove(Slot.DTABLES.toString()) == null
                ? new LinkedHashMap<>()
                : given.tables().newGradients();
        results.putAll(tableGradients);
    }

    public Plan plan() {
        return route;
    }

    public Problem problem() {
        return route.problem();
    }

    public void run() {
        route.run(views);
        outputs.forEach((slot, output) -> call.deliver(views, slot, output));
        latentDk.ifPresent(LatentGradient::add);
        if (!tableGradients.isEmpty()) {
            Linker.layOut(List.copyOf(tableGradients.values()), outputs.get(Slot.DTABLES))
                    .forEach(place -> place.source().copyFrom(place.target()));
        }
    }

    /** Returns the results by their names in files, {@code out} first, with the ranks of the inputs. */
    public SequencedMap<String, Tensor> results() {
        return results;
    }

    /** Returns the results as engines see them. */
    public Map<Slot, Tensor> views() {
        return views;
    }
}
