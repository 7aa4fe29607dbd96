package dev.attention4j.cli.bench;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import dev.attention4j.cli.input.Given;
import dev.attention4j.cli.input.Request;
import dev.attention4j.cli.report.Field;
import dev.attention4j.cli.report.Row;
import dev.attention4j.internal.problem.Call;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** The user's own problem, with its mask, bias and lengths. Only a dout that the files lack is made up. */
public final class FileWorkload implements Workload {
    /**
     * What all passes over some files share.
     *
     * @param forward the problem without its gradients
     */
    private record Loaded(String names, Inputs inputs, Call forward, Effort effort) {}

    private final Loaded loaded;
    private final Options options;
    private final TimedPass pass;

    private FileWorkload(Loaded loaded, Options options, TimedPass pass) {
        this.loaded = loaded;
        this.options = options;
        this.pass = pass;
    }

    /**
     * Reads files as {@code attn run} does, and returns a workload for each pass; with none, for what that would run.
     *
     * @param messages takes each note and warning
     */
    public static List<Workload> read(
            List<String> arguments, Request request, List<TimedPass> passes, Consumer<String> messages) {
        Given given = Given.read(arguments, request, messages);
        Inputs inputs = given.inputs();
        Options options = given.options();
        String names = Given.files(arguments).stream()
                .map(Path::getFileName)
                .map(Path::toString)
                .collect(Collectors.joining("+"));
        Call forward = Call.of(inputs, options, Set.of());
        require(
                !forward.problem().isEmpty() && forward.problem().longestQuery() > 0,
                () -> names + ": q, k or v is empty, so there is nothing to time");
        var loaded = new Loaded(names, inputs, forward, Effort.of(forward.problem()));
        TimedPass usual = inputs.total().isPresent()
                ? TimedPass.BACKWARD
                : inputs.dout().isPresent() ? TimedPass.BOTH : TimedPass.FORWARD;
        List<Workload> workloads = new ArrayList<>();
        for (TimedPass pass :
                passes.isEmpty() ? List.of(usual) : passes.stream().distinct().toList()) {
            require(
                    pass != TimedPass.BOTH || inputs.total().isEmpty(),
                    () -> names + ": with total_out, backward follows no forward; use --pass=forward,backward");
            var workload = new FileWorkload(loaded, options, pass);
            Call.of(workload.outline(), options, workload.gradients());
            workloads.add(workload);
        }
        return workloads;
    }

    @Override
    public Options options() {
        return options;
    }

    @Override
    public TimedPass pass() {
        return pass;
    }

    @Override
    public Workload withOptions(UnaryOperator<Options> change) {
        return new FileWorkload(loaded, change.apply(options), pass);
    }

    @Override
    public Inputs outline() {
        return inputs(Source.PLACEHOLDERS);
    }

    @Override
    public Inputs inputs(Source source, MadeUpData data) {
        return inputs(source);
    }

    @Override
    public double flops() {
        return loaded.effort.flops() * pass.work();
    }

    @Override
    public double bytes() {
        Effort effort = loaded.effort;
        return switch (pass) {
            case FORWARD -> effort.rowBytes() + effort.maskBytes() + effort.biasBytes();
            case BACKWARD -> 2 * (effort.rowBytes() + effort.biasBytes());
            case BOTH -> 3 * (effort.rowBytes() + effort.biasBytes()) + effort.maskBytes();
        };
    }

    @Override
    public String label() {
        List<String> words = new ArrayList<>(List.of(loaded.inputs.q().type().toString(), shape().toString()));
        words.addAll(new Meaning(options).words());
        words.addAll(keys().words());
        words.add("from " + loaded.names);
        return String.join(" ", words);
    }

    @Override
    public Row row() {
        Problem problem = loaded.forward.problem();
        return shape().row()
                .with(new Meaning(options).row())
                .with(Field.WORKLOAD, label())
                .with(Field.PRESET, "")
                .with(Field.FILES, loaded.names)
                .with(Field.PASS, pass)
                .with(Field.DTYPE, problem.type())
                .with(keys().row().only(List.of(Field.KV_DTYPE, Field.VALUE_SIZE)))
                .with(Field.PAGE_SIZE, problem.storage().pagedKeys() ? problem.pageSize() : 0)
                .with(Field.MASK, problem.isMasked() ? "given" : MaskPattern.NONE)
                .with(Field.FLOPS, Math.round(flops()))
                .with(Field.BYTES, Math.round(bytes()));
    }

    private Inputs inputs(Source source) {
        if (pass == TimedPass.FORWARD || loaded.inputs.dout().isPresent()) {
            return loaded.inputs;
        }
        Tensor out = loaded.forward.like(Slot.OUT);
        return loaded.inputs.withDout(source.make(Slot.DOUT, out.type(), out.shape()));
    }

    /** Returns whether the keys are 8-bit or latent, in the form that a label takes. */
    private Keys keys() {
        Problem problem = loaded.forward.problem();
        Keys keys = problem.keyType().isFloat() ? Keys.PLAIN : Keys.PLAIN.withType(problem.keyType());
        return problem.isLatent() ? keys.withValueSize(problem.valueSize()) : keys;
    }

    /** Returns the sizes, with the longest of the lengths. */
    private Shape shape() {
        Problem problem = loaded.forward.problem();
        return new Shape(
                problem.batch(),
                problem.heads(),
                Math.toIntExact(problem.longestQuery()),
                problem.headSize(),
                problem.keyHeads(),
                Math.toIntExact(Math.max(1, problem.longestKey())));
    }
}
