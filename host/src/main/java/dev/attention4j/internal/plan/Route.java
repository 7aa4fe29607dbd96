package dev.attention4j.internal.plan;

import dev.attention4j.Coverage;
import dev.attention4j.DataType;
import dev.attention4j.Device;
import dev.attention4j.Engine;
import dev.attention4j.Plan;
import dev.attention4j.Tensor;
import dev.attention4j.Tiling;
import dev.attention4j.internal.engine.HostSession;
import dev.attention4j.internal.engine.Session;
import dev.attention4j.internal.memory.Copier;
import dev.attention4j.internal.memory.Segments;
import dev.attention4j.internal.problem.Margins;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Slot;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A plan, with the means to carry it out. */
public final class Route implements Plan {
    private final Problem problem;
    private final Target target;
    private final List<Chunk> chunks;
    private final Map<Engine, List<String>> passedOver;
    private final TileMap tiles;

    Route(Problem problem, Target target, List<Chunk> chunks, Map<Engine, List<String>> passedOver) {
        this.problem = problem;
        this.target = target;
        this.chunks = chunks;
        this.passedOver = passedOver;
        this.tiles = new TileMap(problem, target.tiling());
    }

    Route after(Map<Engine, List<String>> refused) {
        return new Route(problem, target, chunks, refused);
    }

    public Problem problem() {
        return problem;
    }

    public Target target() {
        return target;
    }

    /** Runs the problem from host tensors into one for each of its outputs, and waits. They may overlap the inputs. */
    public void run(Map<Slot, Tensor> outputs) {
        Map<Slot, Tensor> written = new EnumMap<>(outputs);
        written.replaceAll((slot, tensor) -> isSummed(slot) || overlapsAnInput(tensor) ? zerosLike(tensor) : tensor);
        chunks.forEach(chunk -> run(chunk, written));
        outputs.forEach((slot, tensor) -> {
            if (isSummed(slot) || overlapsAnInput(tensor)) {
                tensor.copyFrom(written.get(slot));
            }
            Margins.fill(problem, slot, tensor);
        });
    }

    /** Opens a session with this problem as its capacity. One that needs chunks keeps its tensors on the host. */
    public Session open() {
        return chunks.size() == 1
                ? target.open(problem)
                : new HostSession(new ChunkedPasses(target), problem, Set.of());
    }

    private void run(Chunk chunk, Map<Slot, Tensor> outputs) {
        Problem part = chunk.problem();
        Map<Slot, Tensor> terms = new EnumMap<>(outputs);
        terms.replaceAll((slot, all) -> chunk.shares(slot) ? zerosLike(chunk.view(slot, all)) : chunk.view(slot, all));
        target.run(part, terms);
        terms.forEach((slot, term) -> {
            if (chunk.shares(slot)) {
                Copier.add(term, chunk.view(slot, outputs.get(slot)));
            }
        });
    }

    private boolean isSummed(Slot output) {
        return chunks.stream().anyMatch(chunk -> chunk.shares(output));
    }

    private boolean overlapsAnInput(Tensor output) {
        return problem.inputs().values().stream().anyMatch(input -> Segments.overlap(input, output));
    }

    private static Tensor zerosLike(Tensor tensor) {
        return Tensor.allocate(DataType.FLOAT32, tensor.shape());
    }

    @Override
    public Engine engine() {
        return target.backend().engine();
    }

    @Override
    public Device device() {
        return target.device();
    }

    @Override
    public String kernel() {
        return problem.isEmpty() ? "none: a tensor is empty" : target.backend().kernel(problem, device(), tiling());
    }

    @Override
    public Tiling tiling() {
        return target.tiling();
    }

    @Override
    public int chunks() {
        return chunks.size();
    }

    @Override
    public long memoryBytes() {
        return chunks.stream()
                .mapToLong(chunk -> target.footprint(chunk.problem()).bytes())
                .max()
                .orElse(0);
    }

    @Override
    public Map<Engine, List<String>> passedOver() {
        return passedOver;
    }

    @Override
    public Map<Coverage, Long> tileCounts() {
        return tiles.counts();
    }

    @Override
    public Coverage tile(int batch, int head, long row, long column) {
        return tiles.coverage(batch, head, row, column);
    }

    @Override
    public String toString() {
        return engine() + " on " + device().name() + ", " + kernel() + ", " + tiling().blockM() + "x"
                + tiling().blockN() + " tiles" + (chunks() > 1 ? ", in " + chunks() + " chunks" : "");
    }
}
