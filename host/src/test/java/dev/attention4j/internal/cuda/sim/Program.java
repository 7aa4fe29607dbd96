package dev.attention4j.internal.cuda.sim;

import dev.attention4j.internal.cuda.sim.Instruction.Action;
import dev.attention4j.kernels.ptx.Kernel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A kernel, decoded. Constants get registers of their own, so that an action needs to know only registers. */
final class Program {
    static final int UNGUARDED = -1;

    private static final List<InstructionSet> SETS = List.of(
            Arithmetic::decode,
            Control::decode,
            Accesses::decode,
            Matrices::decode,
            Handshakes::decode,
            CopyEngine::decode,
            WarpgroupMatrices::decode);

    /** @param guard the predicate that selects the lanes which take part, or {@link #UNGUARDED} */
    record Step(String text, int guard, boolean negated, Action action) {}

    private final Kernel kernel;
    private final Map<String, Integer> words = new HashMap<>();
    private final Map<String, Integer> wides = new HashMap<>();
    private final Map<String, Integer> predicates = new HashMap<>();
    private final Map<String, Integer> labels = new HashMap<>();
    private final Step[] steps;

    Program(Kernel kernel) {
        this.kernel = kernel;
        List<String> lines = new ArrayList<>();
        for (String line : kernel.text().lines().toList()) {
            if (line.endsWith(":")) {
                labels.put(line.substring(0, line.length() - 1), lines.size());
            } else if (line.endsWith(";") && !line.startsWith(".")) {
                lines.add(line.substring(0, line.length() - 1).strip());
            }
        }
        steps = lines.stream().map(this::decode).toArray(Step[]::new);
    }

    Kernel kernel() {
        return kernel;
    }

    Step step(int index) {
        return steps[index];
    }

    int label(String name) {
        return labels.get(name);
    }

    int word(String name) {
        return Warp.LANES * words.computeIfAbsent(name, _ -> words.size());
    }

    int wide(String name) {
        return Warp.LANES * wides.computeIfAbsent(name, _ -> wides.size());
    }

    int predicate(String name) {
        return predicates.computeIfAbsent(name, _ -> predicates.size());
    }

    /** Returns a warp whose constants and special registers are set, but for the number of its block. */
    Warp newWarp(Block block, int number) {
        var warp = new Warp(block, number, words.size(), wides.size(), predicates.size());
        words.forEach((name, index) -> {
            if (name.equals("%tid.x")) {
                warp.setWords(index * Warp.LANES, lane -> number * Warp.LANES + lane);
            } else if (name.equals("%nctaid.x")) {
                warp.setWords(index * Warp.LANES, _ -> block.count);
            } else if (!name.startsWith("%")) {
                int value = name.equals("memory") ? SharedMemory.START : Integer.parseInt(name);
                warp.setWords(index * Warp.LANES, _ -> value);
            }
        });
        wides.forEach((name, index) -> {
            if (!name.startsWith("%")) {
                long value = Long.parseLong(name);
                warp.setLongs(index * Warp.LANES, _ -> value);
            }
        });
        return warp;
    }

    private Step decode(String line) {
        int guardEnd = line.startsWith("@") ? line.indexOf(' ') : -1;
        int guard = guardEnd < 0 ? UNGUARDED : predicate(line.substring(line.indexOf('%'), guardEnd));
        var instruction = new Instruction(this, line.substring(guardEnd + 1));
        for (InstructionSet set : SETS) {
            Action action = set.decode(instruction).orElse(null);
            if (action != null) {
                return new Step(line, guard, line.startsWith("@!"), action);
            }
        }
        throw new AssertionError("the interpreter does not know " + line);
    }
}
