package dev.attention4j.cli.explain;

import static dev.attention4j.internal.base.Checks.require;

import dev.attention4j.Coverage;
import dev.attention4j.internal.base.Range;
import dev.attention4j.internal.plan.Route;
import dev.attention4j.internal.problem.Problem;
import dev.attention4j.internal.problem.Sequence;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import javax.imageio.ImageIO;
import javax.imageio.stream.MemoryCacheImageOutputStream;

/** The tiles of one head, with queries down and keys across. Where there are too many, a cell stands for several. */
public final class TilePicture {
    private static final int TEXT_CELLS = 32;
    private static final int IMAGE_CELLS = 1024;
    private static final int LARGEST_CELL_PIXELS = 32;
    private static final int GRID_COLOUR = 0xFFFFFF;
    private static final Map<Coverage, String> MARKS =
            Map.of(Coverage.FULL, " #", Coverage.PARTIAL, " +", Coverage.HIDDEN, " .");
    private static final Map<Coverage, Integer> COLOURS =
            Map.of(Coverage.FULL, 0x1F5FA8, Coverage.PARTIAL, 0xF2A33A, Coverage.HIDDEN, 0xE8EAED);

    private final Route route;
    private final int batch;
    private final int head;
    private final long rows;
    private final long columns;

    private TilePicture(Route route, int batch, int head) {
        this.route = route;
        this.batch = batch;
        this.head = head;
        Sequence sequence = route.problem().sequence(batch);
        rows = Math.max(1, Math.ceilDiv(sequence.queryLength(), route.tiling().blockM()));
        columns = Math.max(1, Math.ceilDiv(sequence.keyLength(), route.tiling().blockN()));
    }

    public static TilePicture of(Route route, long batch, long head) {
        Problem problem = route.problem();
        require(
                0 <= batch && batch < problem.batch() && 0 <= head && head < problem.heads(),
                () -> "--map must name a batch below " + problem.batch() + " and a head below " + problem.heads()
                        + ", but is " + batch + "," + head);
        return new TilePicture(route, (int) batch, (int) head);
    }

    public String text() {
        Coverage[][] cells = cells(TEXT_CELLS);
        var text = new StringBuilder("batch " + batch + ", head " + head + ": " + rows + " x " + columns
                + " tiles, queries down and keys across; # full, + partial, . skipped");
        if (Math.max(rows, columns) > TEXT_CELLS) {
            text.append("; a mark is " + Math.ceilDiv(rows, TEXT_CELLS) + " x " + Math.ceilDiv(columns, TEXT_CELLS)
                    + " tiles");
        }
        for (Coverage[] row : cells) {
            text.append('\n');
            for (Coverage cell : row) {
                text.append(MARKS.get(cell));
            }
        }
        return text.append('\n').toString();
    }

    /** Draws full tiles blue, partial ones orange and skipped ones grey. */
    public void writePng(OutputStream out) throws IOException {
        Coverage[][] cells = cells(IMAGE_CELLS);
        int side = Math.min(LARGEST_CELL_PIXELS, IMAGE_CELLS / Math.max(cells.length, cells[0].length));
        var image = new BufferedImage(cells[0].length * side, cells.length * side, BufferedImage.TYPE_INT_RGB);
        for (int y = 0; y < image.getHeight(); y++) {
            for (int x = 0; x < image.getWidth(); x++) {
                boolean onGrid = side >= 4 && (x % side == 0 || y % side == 0);
                image.setRGB(x, y, onGrid ? GRID_COLOUR : COLOURS.get(cells[y / side][x / side]));
            }
        }
        try (var stream = new MemoryCacheImageOutputStream(out)) {
            ImageIO.write(image, "png", stream);
        }
    }

    private Coverage[][] cells(int most) {
        long down = Math.ceilDiv(rows, most);
        long across = Math.ceilDiv(columns, most);
        var cells = new Coverage[(int) Math.ceilDiv(rows, down)][(int) Math.ceilDiv(columns, across)];
        for (int y = 0; y < cells.length; y++) {
            for (int x = 0; x < cells[y].length; x++) {
                cells[y][x] = common(
                        new Range(y * down, (y + 1) * down).within(rows),
                        new Range(x * across, (x + 1) * across).within(columns));
            }
        }
        return cells;
    }

    /** Returns the coverage that some tiles share, or partial if they differ. */
    private Coverage common(Range down, Range across) {
        Coverage first = route.tile(batch, head, down.from(), across.from());
        for (long row = down.from(); row < down.to(); row++) {
            for (long column = across.from(); column < across.to(); column++) {
                if (route.tile(batch, head, row, column) != first) {
                    return Coverage.PARTIAL;
                }
            }
        }
        return first;
    }
}
