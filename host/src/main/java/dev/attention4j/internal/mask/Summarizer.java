package dev.attention4j.internal.mask;

import static dev.attention4j.internal.base.Checks.require;
import static dev.attention4j.internal.mask.MaskSummary.BLOCK;
import static dev.attention4j.internal.mask.MaskSummary.CELL_WORDS;
import static dev.attention4j.internal.mask.MaskSummary.FULL;
import static dev.attention4j.internal.mask.MaskSummary.HIDDEN;
import static dev.attention4j.internal.mask.MaskSummary.KEY_GAP;
import static dev.attention4j.internal.mask.MaskSummary.QUERY_GAP;
import static dev.attention4j.internal.mask.MaskSummary.REGION;
import static dev.attention4j.internal.mask.MaskSummary.TABLE;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Workers;
import dev.attention4j.internal.mask.MaskRule.Axis;
import dev.attention4j.internal.mask.MaskRule.Block;
import dev.attention4j.internal.mask.MaskRule.Extent;
import dev.attention4j.internal.mask.Scope.Window;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * Makes a {@link MaskSummary}. It asks the mask about whole regions, then, on all cores, about the blocks of those that
 * are partial, and then about the pairs of the partial blocks; and at each level only about what is in scope.
 */
public final class Summarizer {
    static final long MOST_WORDS = Integer.MAX_VALUE - 8;

    /** Where in the mask the summary starts. */
    record Origin(int batch, int head, long query) {
        Block move(Block block) {
            return new Block(
                    batch + block.batch(),
                    head + block.head(),
                    query + block.firstQuery(),
                    block.queries(),
                    block.firstKey(),
                    block.keys());
        }
    }

    /** What two areas share if they are alike under a mask that is the same along each diagonal. */
    private record Diagonal(int batch, int head, long distance, int queries, int keys, List<Window> scope) {
        Diagonal(Block area, Scope scope) {
            this(
                    area.batch(),
                    area.head(),
                    area.firstQuery() - area.firstKey(),
                    area.queries(),
                    area.keys(),
                    scope.seenFrom(area));
        }
    }

    /** A region that needs a table of its own, which ends with the last block that a sequence has. */
    private static final class Region {
        final Block area;
        final Scope scope;
        final int[] table;
        /** Its cell, and those of the regions that are like it. */
        final List<Integer> cells = new ArrayList<>();

        Region(Block area, Scope scope, int words) {
            this.area = area;
            this.scope = scope;
            table = new int[words];
        }

        boolean isAll(int entry) {
            return Arrays.stream(table).allMatch(other -> other == entry);
        }
    }

    private final MaskRule rule;
    private final SummaryShape shape;
    private final List<Window> windows;
    private final Origin origin;
    private final BitSet fullCells = new BitSet();
    private final List<Region> regions = new ArrayList<>();
    private final Map<Diagonal, Region> regionsOnDiagonals = new HashMap<>();
    private final Map<Diagonal, Integer> blocksOnDiagonals = new ConcurrentHashMap<>();
    private final PartialBlocks partials = new PartialBlocks();

    Summarizer(MaskRule rule, Extent extent, List<Window> given, Origin origin) {
        this.rule = rule;
        this.origin = origin;
        shape = new SummaryShape(rule, extent);
        // A mask that lacks an axis holds no lambda, and is cheap to know everywhere.
        List<Window> asked = shape.has(Axis.QUERY) && shape.has(Axis.KEY) ? given : Scope.everything(shape.extent());
        windows = shape.has(Axis.BATCH) ? asked : asked.stream().distinct().toList();
    }

    /** Summarises a mask for any problem within these sizes. */
    public static MaskSummary summarize(MaskRule rule, Extent extent) {
        return summarize(rule, extent, Scope.everything(extent));
    }

    /** Summarises a mask for one problem, given the window of each of its sequences. A summary stays as it is. */
    public static MaskSummary summarize(MaskRule rule, Extent extent, List<Window> windows) {
        rule.check(extent);
        Supplier<MaskSummary> anew = () -> new Summarizer(rule, extent, windows, new Origin(0, 0, 0)).run();
        return switch (rule) {
            case MaskSummary summary -> summary;
            case FunctionMask function -> function.summarize(extent, windows, anew);
            default -> anew.get();
        };
    }

    static void requireFits(double words, Extent extent) {
        require(
                words <= (double) MOST_WORDS,
                () -> "the summary of a mask must fit 8 GB, but at " + Arrays.toString(extent.toArray()) + " it takes "
                        + Math.round(words * Integer.BYTES) + " bytes; run fewer batches or heads in one call");
    }

    MaskSummary run() {
        for (int batch = 0; batch < shape.extent().batch(); batch++) {
            var scope = new Scope(shape.has(Axis.BATCH) ? List.of(windows.get(batch)) : windows);
            for (int head = 0; head < shape.extent().heads(); head++) {
                sortRegions(batch, head, scope);
            }
        }
        int rows = SummaryShape.blocksInRegion(shape.extent().queries());
        Workers.run(
                rule.isShareable() ? Workers.cores() : 1,
                (long) regions.size() * rows,
                () -> n -> fillRow(regions.get((int) (n / rows)), (int) (n % rows) * BLOCK));
        regions.stream().filter(region -> region.isAll(FULL)).forEach(region -> region.cells.forEach(fullCells::set));
        regions.removeIf(region -> fullCells.get(cell(region.area)) || region.isAll(HIDDEN));
        return join();
    }

    private void sortRegions(int batch, int head, Scope scope) {
        long queries = scope.queries();
        long keys = scope.keys();
        for (long query = 0; query < queries; query += REGION) {
            for (long key = 0; key < keys; key += REGION) {
                var area = new Block(batch, head, query, span(query, queries, REGION), key, span(key, keys, REGION));
                Scope inside = scope.within(area);
                Coverage coverage = inside.isEmpty() ? Coverage.HIDDEN : rule.coverage(origin.move(area));
                if (coverage == Coverage.FULL) {
                    fullCells.set(cell(area));
                } else if (coverage == Coverage.PARTIAL) {
                    Region region = rule.isAlongDiagonals()
                            ? regionsOnDiagonals.computeIfAbsent(
                                    new Diagonal(area, inside), _ -> newRegion(area, inside))
                            : newRegion(area, inside);
                    region.cells.add(cell(area));
                }
            }
        }
    }

    private Region newRegion(Block area, Scope scope) {
        regions.add(new Region(area, scope, shape.placeInTable(area.lastQuery(), area.lastKey()) + 1));
        return regions.getLast();
    }

    private void fillRow(Region region, int down) {
        if (down < region.area.queries()) {
            fill(region, down, 0, Math.ceilDiv(region.area.keys(), BLOCK));
        }
    }

    /** Numbers a run of blocks in a row, which it halves until the mask can answer for a part as a whole. */
    private void fill(Region region, int down, int first, int count) {
        Block area = region.area;
        int across = first * BLOCK;
        var run = new Block(
                area.batch(),
                area.head(),
                area.firstQuery() + down,
                span(down, area.queries(), BLOCK),
                area.firstKey() + across,
                span(across, area.keys(), count * BLOCK));
        Scope scope = region.scope.within(run);
        Block source = origin.move(run);
        Coverage coverage = scope.isEmpty() ? Coverage.HIDDEN : rule.coverage(source);
        int place = shape.placeInTable(down, across);
        if (coverage != Coverage.PARTIAL) {
            Arrays.fill(region.table, place, place + count, coverage == Coverage.FULL ? FULL : HIDDEN);
        } else if (count == 1) {
            region.table[place] = rule.isAlongDiagonals()
                    ? blocksOnDiagonals.computeIfAbsent(
                            new Diagonal(run, scope), _ -> partials.evaluate(rule, run, source, scope))
                    : partials.evaluate(rule, run, source, scope);
        } else {
            fill(region, down, first, count / 2);
            fill(region, down, first + count / 2, count - count / 2);
        }
    }

    private MaskSummary join() {
        long tables = 2L * shape.tableWords()
                + regions.stream().mapToLong(region -> region.table.length).sum();
        long length = partials.words() + (long) shape.cells() * CELL_WORDS + tables;
        requireFits((double) length, shape.extent());
        int[] words = new int[(int) length];
        partials.writeTo(words);
        int directory = (int) partials.words();
        int hidden = directory + shape.cells() * CELL_WORDS;
        int full = hidden + shape.tableWords();
        int next = full + shape.tableWords();
        Arrays.fill(words, full, next, FULL);
        for (int cell = 0; cell < shape.cells(); cell++) {
            words[directory + cell * CELL_WORDS + TABLE] = fullCells.get(cell) ? full : hidden;
        }
        for (Region region : regions) {
            for (int cell : region.cells) {
                words[directory + cell * CELL_WORDS + TABLE] = next;
            }
            System.arraycopy(region.table, 0, words, next, region.table.length);
            next += region.table.length;
        }
        measureGaps(words, directory, hidden);
        return new MaskSummary(shape, windows, words, directory);
    }

    /** Works from the last cell of each batch to the first, so that each gap follows from its neighbour's. */
    private void measureGaps(int[] words, int directory, int hiddenTable) {
        int across = (int) shape.directory().keys() * CELL_WORDS;
        int plane = (int) shape.directory().queries() * across;
        int batch = (int) shape.directory().heads() * plane;
        for (int first = directory; first < hiddenTable; first += batch) {
            for (int place = plane - CELL_WORDS; place >= 0; place -= CELL_WORDS) {
                boolean hidden = true;
                for (int at = first + place; at < first + batch; at += plane) {
                    hidden &= words[at + TABLE] == hiddenTable;
                }
                for (int at = first + place; hidden && at < first + batch; at += plane) {
                    words[at + KEY_GAP] =
                            1 + ((place + CELL_WORDS) % across == 0 ? 0 : words[at + CELL_WORDS + KEY_GAP]);
                    words[at + QUERY_GAP] = 1 + (place + across >= plane ? 0 : words[at + across + QUERY_GAP]);
                }
            }
        }
    }

    private int cell(Block area) {
        return shape.cell(area.batch(), area.head(), area.firstQuery(), area.firstKey());
    }

    private static int span(long first, long end, int most) {
        return (int) Math.min(most, end - first);
    }
}
