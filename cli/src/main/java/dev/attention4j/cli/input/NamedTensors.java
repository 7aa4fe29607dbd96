package dev.attention4j.cli.input;

import static dev.attention4j.cli.files.BadFileException.quote;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.cli.files.BadFileException;
import dev.attention4j.cli.files.StoredTensor;
import dev.attention4j.cli.files.StoredType;
import dev.attention4j.cli.files.TensorFile.Entry;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tensors of some files, each loaded in the type that its role needs. */
final class NamedTensors {
    static final int MOST_WARNINGS = 5;

    private final Map<Role, Tensor> tensors = new EnumMap<>(Role.class);
    private final List<Role> narrowed = new ArrayList<>();
    private final Consumer<String> messages;

    /** What was given under that name, though it may have become the bias. */
    private final Optional<Tensor> mask;

    NamedTensors(List<Entry> entries, Consumer<String> messages) {
        this.messages = messages;
        Map<Role, Entry> byRole = new EnumMap<>(Role.class);
        List<Entry> unknown = new ArrayList<>();
        for (Entry entry : entries) {
            Role.remedyFor(entry.name()).ifPresent(remedy -> {
                throw new BadFileException(entry + " is not taken under that name: " + remedy);
            });
            Role.named(entry.name()).ifPresentOrElse(role -> claim(byRole, role, entry), () -> unknown.add(entry));
        }
        warnOf(unknown);
        byRole.forEach((role, entry) -> tensors.put(role, entry.read(stored -> load(role, stored))));
        if (!narrowed.isEmpty()) {
            messages.accept("note: float64 is taken as f32 for " + list(narrowed.stream()));
        }
        mask = Optional.ofNullable(tensors.get(Role.MASK));
        if (mask.isPresent() && mask.get().type().isFloat()) {
            takeMaskAsBias(byRole.get(Role.MASK));
        }
    }

    Given assemble(OptionalInt valueSize, NamedTables tables) {
        boolean latent = valueSize.isPresent();
        String missing = list(Stream.of(Role.Q, Role.K, Role.V)
                .filter(role -> !tensors.containsKey(role) && !(latent && role == Role.V)));
        if (!missing.isEmpty()) {
            throw new BadFileException("no tensor is named " + missing + "; attention needs q, k and v");
        }
        if (latent && tensors.containsKey(Role.V)) {
            throw new BadFileException("with --value-size the values are the start of each key, but there is a v too");
        }
        completeScales(latent);
        if (tensors.containsKey(Role.KV_OFFSETS)) {
            requireBoth(Role.Q_OFFSETS, Role.KV_OFFSETS, "packed keys need");
        }
        requireBoth(Role.TOTAL_OUT, Role.TOTAL_LSE, "backward over a part of the keys needs");
        if (!tensors.containsKey(Role.DOUT)) {
            dropBackward();
        }
        Lift lift = lift(tables.options().layout());
        Stream.concat(Role.ROWS.stream(), Role.PER_ROW.stream())
                .forEach(role -> tensors.computeIfPresent(role, (_, tensor) -> lift.raise(tensor)));
        Inputs inputs = latent
                ? Inputs.latent(tensors.get(Role.Q), tensors.get(Role.K), valueSize.getAsInt())
                : Inputs.of(tensors.get(Role.Q), tensors.get(Role.K), tensors.get(Role.V));
        inputs = add(
                inputs,
                Role.K_SCALE,
                (in, scale) -> in.withScales(lift.raiseScale(scale), lift.raiseScale(tensors.get(Role.V_SCALE))));
        inputs = add(inputs, Role.MASK, Inputs::withMask);
        inputs = add(inputs, Role.ATTENTION_MASK, Inputs::withAttentionMask);
        inputs = add(inputs, Role.BIAS, Inputs::withBias);
        inputs = add(inputs, Role.ALIBI_SLOPES, Inputs::withAlibiSlopes);
        inputs = add(inputs, Role.SINKS, Inputs::withSinks);
        inputs = add(inputs, Role.KV_LENGTHS, Inputs::withKvLengths);
        inputs = add(inputs, Role.Q_OFFSETS, Inputs::withOffsets);
        inputs = add(inputs, Role.KV_OFFSETS, (in, offsets) -> in.withOffsets(tensors.get(Role.Q_OFFSETS), offsets));
        inputs = add(inputs, Role.PAGE_TABLE, Inputs::withPageTable);
        inputs = add(inputs, Role.DLSE, Inputs::withDlse);
        inputs = add(inputs, Role.TOTAL_OUT, (in, out) -> in.withTotal(new Result(out, tensors.get(Role.TOTAL_LSE))));
        return new Given(add(inputs, Role.DOUT, Inputs::withDout), tables, lift);
    }

    /** Warns of a valid mask of two axes whose rows may have been meant for the sequences. */
    void warnOfAmbiguousMask(int batch) {
        mask.filter(given -> given.rank() == 2 && batch > 1 && given.size(0) == batch)
                .ifPresent(given -> messages.accept("warning: mask is " + given
                        + ", and is taken as a row for each query; if it has a row for each sequence, "
                        + (given.type().isFloat() ? "" : "name it attention_mask, or ") + "reshape it to [" + batch
                        + ", 1, 1, " + given.size(1) + "]"));
    }

    private static void claim(Map<Role, Entry> byRole, Role role, Entry entry) {
        Entry first = byRole.putIfAbsent(role, entry);
        if (first != null) {
            throw new BadFileException(
                    entry + ": " + role + " is given twice, first as " + quote(first.name()) + " in " + first.file());
        }
    }

    private void warnOf(List<Entry> unknown) {
        unknown.stream()
                .limit(MOST_WARNINGS)
                .forEach(entry -> messages.accept("warning: " + entry + " has an unknown name, and is ignored"));
        if (unknown.size() > MOST_WARNINGS) {
            messages.accept("warning: so are " + (unknown.size() - MOST_WARNINGS) + " more tensors");
        }
        if (!unknown.isEmpty()) {
            messages.accept("note: the known names are " + list(Role.all().stream()) + ", table.NAME");
        }
    }

    private Tensor load(Role role, StoredTensor stored) {
        DataType type = stored.type().loaded();
        if (stored.type() == StoredType.F64) {
            narrowed.add(role);
        }
        if (role.kind() == Role.Kind.KEYS) {
            return keys(role, stored);
        }
        if (stored.type() == StoredType.F8_E4M3) {
            throw new BadFileException("only k and v may be fp8, but " + role + " is " + stored);
        }
        if (role.kind() == Role.Kind.FLOATS && !type.isFloat()) {
            throw new BadFileException(role + " must hold floats, but is " + stored);
        }
        if (role.kind() == Role.Kind.INTEGERS && (type.isFloat() || type == DataType.BOOL)) {
            throw new BadFileException(role + " must hold integers, but is " + stored);
        }
        if (role.kind() == Role.Kind.MASK) {
            if (!type.isFloat()) {
                return stored.toBooleans();
            }
            FloatMask.requireAdditive(stored);
        }
        return stored.toTensor();
    }

    private static Tensor keys(Role role, StoredTensor stored) {
        if (stored.type() == StoredType.I8) {
            return stored.toInt8();
        }
        if (!stored.type().loaded().isFloat() && stored.type() != StoredType.F8_E4M3) {
            throw new BadFileException(role + " must hold floats, fp8 or int8, but is " + stored);
        }
        return stored.toTensor();
    }

    /** A scale that is missing beside the other is 1; latent values have that of their keys. */
    private void completeScales(boolean latent) {
        if (present(Role.SCALES).findAny().isPresent()) {
            Tensor one = Tensor.of(new float[] {1}).reshape();
            tensors.putIfAbsent(Role.K_SCALE, one);
            tensors.putIfAbsent(Role.V_SCALE, latent ? tensors.get(Role.K_SCALE) : one);
        }
    }

    private void takeMaskAsBias(Entry mask) {
        if (tensors.putIfAbsent(Role.BIAS, tensors.remove(Role.MASK)) != null) {
            throw new BadFileException(
                    mask + ": a float mask is a bias, and there is one already; add the two, or save the mask as bool");
        }
        messages.accept("note: " + mask + " holds floats, and is taken as a bias that is added to the scores");
    }

    private void requireBoth(Role one, Role other, String whoNeeds) {
        if (tensors.containsKey(one) != tensors.containsKey(other)) {
            throw new BadFileException(whoNeeds + " both " + one + " and " + other + ", but only one is given");
        }
    }

    private void dropBackward() {
        String unused = list(present(Role.BACKWARD));
        if (!unused.isEmpty()) {
            messages.accept("warning: with no dout only forward runs, which ignores " + unused);
        }
        Role.BACKWARD.forEach(tensors::remove);
    }

    private Lift lift(Layout layout) {
        if (tensors.containsKey(Role.Q_OFFSETS) || tensors.containsKey(Role.PAGE_TABLE)) {
            return Lift.NONE;
        }
        int rank = Math.min(4, tensors.get(Role.Q).rank());
        if (rank < 2
                || present(Role.ROWS)
                        .anyMatch(role -> Math.min(4, tensors.get(role).rank()) != rank)) {
            throw new BadFileException(
                    list(present(Role.ROWS)) + " must all have 2 axes, or all 3, or all 4 or more, but "
                            + list(present(Role.ROWS).map(role -> role + " is " + tensors.get(role))));
        }
        present(Role.PER_ROW)
                .filter(role -> tensors.get(role).rank() != tensors.get(Role.Q).rank() - 1)
                .forEach(role -> {
                    throw new BadFileException(role + " must be shaped as q without its last axis, but q is "
                            + tensors.get(Role.Q) + " and it is " + tensors.get(role));
                });
        return Lift.of(rank, layout);
    }

    private Stream<Role> present(List<Role> roles) {
        return roles.stream().filter(tensors::containsKey);
    }

    private Inputs add(Inputs inputs, Role role, BiFunction<Inputs, Tensor, Inputs> with) {
        return tensors.containsKey(role) ? with.apply(inputs, tensors.get(role)) : inputs;
    }

    private static String list(Stream<?> items) {
        return items.map(Object::toString).collect(Collectors.joining(", "));
    }
}
