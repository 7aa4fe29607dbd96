package dev.attention4j.internal.function;

import static org.assertj.core.api.Assertions.assertThat;

import dev.attention4j.DataType;
import dev.attention4j.Options;
import dev.attention4j.ScoreFunction;
import dev.attention4j.Tensor;
import dev.attention4j.VisibleFunction;
import java.io.IOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/**
 * Seeded random expressions, each as text and as the lambda that javac makes of that text. The wild ones overflow, divide by
 * zero and read outside their tables. The tame ones do not, and are smooth enough to be computed in float32.
 */
public final class RandomFunctions {
    /** Sequences and heads are fewer than this, and positions and keys than {@link #LENGTH}. */
    public static final int WIDTH = 4;

    public static final int LENGTH = 300;

    private static final int COUNT = 60;
    private static final long SEED = Long.getLong("attention4j.seed", 20261226);
    private static final Random RANDOM = new Random(SEED);

    private static final float[][] REL = new float[WIDTH][37];
    private static final float[] RATE = new float[WIDTH];
    private static final int[][] DOC = new int[WIDTH][LENGTH];

    public record Drawn<F>(String text, F lambda) {
        @Override
        public String toString() {
            return text;
        }
    }

    public static final List<Drawn<ScoreFunction>> WILD_SCORES = new ArrayList<>();
    public static final List<Drawn<VisibleFunction>> WILD_MASKS = new ArrayList<>();
    public static final List<Drawn<ScoreFunction>> TAME_SCORES = new ArrayList<>();
    public static final List<Drawn<VisibleFunction>> TAME_MASKS = new ArrayList<>();

    static {
        for (int row = 0; row < WIDTH; row++) {
            RATE[row] = 0.2f + RANDOM.nextFloat();
            for (int n = 0; n < REL[row].length; n++) {
                REL[row][n] = (float) RANDOM.nextGaussian();
            }
            for (int n = 1; n < LENGTH; n++) {
                DOC[row][n] = DOC[row][n - 1] + (RANDOM.nextInt(60) == 0 ? 1 : 0);
            }
        }
        compile();
    }

    private final boolean wild;

    private RandomFunctions(boolean wild) {
        this.wild = wild;
    }

    /** Returns copies of the tables, as the texts name them. */
    public static Map<String, Tensor> tables() {
        Tensor rel = Tensor.allocate(DataType.FLOAT32, WIDTH, REL[0].length);
        IntStream.range(0, WIDTH).forEach(row -> rel.select(0, row).copyFrom(Tensor.of(REL[row])));
        int[] doc = Stream.of(DOC).flatMapToInt(IntStream::of).toArray();
        return Map.of("rel", rel, "rate", Tensor.of(RATE.clone()), "doc", Tensor.of(doc, WIDTH, LENGTH));
    }

    /** Returns the lambda with the gradients of all the float tables that it reads. */
    public static ScoreFunction trained(Drawn<ScoreFunction> drawn) {
        List<Object> tables = new ArrayList<>();
        Stream.<Object>of(REL, RATE)
                .filter(table -> drawn.text.contains(table instanceof float[] ? "rate[" : "rel["))
                .forEach(tables::add);
        return ReadScore.of(drawn.lambda).training(tables);
    }

    private String integer(int depth) {
        if (depth <= 0) {
            return fill(
                    0,
                    "p",
                    "j",
                    "p",
                    "j",
                    "(p - j)",
                    "h",
                    "b",
                    "" + RANDOM.nextInt(1, 70),
                    "doc[b][j]",
                    wild ? "doc[h][p]" : "doc[b][abs(p)]");
        }
        return wild && RANDOM.nextBoolean()
                ? fill(
                        depth,
                        "(I * I * 70001)",
                        "(I / I)",
                        "(I % I)",
                        "(I << I)",
                        "(I >> I)",
                        "(I >>> I)",
                        "doc[b][I]",
                        "~I",
                        "floorDiv(I, I)",
                        "floorMod(I, I)",
                        "(I + 0x7fffff00)",
                        "(int) (rel[h][3] * 1073741824f)",
                        "(I - I * I)",
                        "(I + I >> 2 & I | I ^ I)")
                : fill(
                        depth,
                        "(I + I)",
                        "(I - I)",
                        "(I * 3)",
                        "(I / 7)",
                        "(I % 16)",
                        "(I >> 3)",
                        "(I & 21)",
                        "(I | I)",
                        "(I ^ I)",
                        "abs(I)",
                        "min(I, I)",
                        "max(I, I)",
                        "(B ? I : I)",
                        "(-I)",
                        "floorMod(I, 5)",
                        "clamp(I, -9, 40)");
    }

    private String truth(int depth) {
        if (depth <= 0) {
            return fill(0, "I < I", "I >= I", "I == I", "I != I", "I <= I + 20", "I > I - 20");
        }
        return wild && RANDOM.nextInt(4) == 0
                ? fill(
                        depth,
                        "rel[h][I] > 0.5f",
                        "!(rel[h][I & 31] <= rate[b])",
                        "log(I) < 3.3",
                        "I * rate[h] >= 10.01f",
                        "sqrt(I) > 5.5")
                : fill(
                        depth,
                        "(B && B)",
                        "(B || B)",
                        "!(B)",
                        "((B) ^ (B))",
                        "(B ? B : B)",
                        "I < I",
                        "I >= I",
                        "I == I",
                        "((B) == (B))");
    }

    private String real(int depth) {
        if (depth <= 0) {
            return fill(0, "s", "s", "s", "rate[h]", "rel[h][floorMod(I, 37)]", "0.75f", "(float) (I % 3)");
        }
        return wild && RANDOM.nextInt(3) == 0
                ? fill(
                        depth,
                        "rel[h][I]",
                        "(s > 0 ? F : F)",
                        "(!(s >= rate[b]) ? F : F)",
                        "(I % 9 * F)",
                        "(s % 0.7f + F)",
                        "(B ? F : I % 4)")
                : fill(
                        depth,
                        "(F + F)",
                        "(F - F)",
                        "(F * tanh(F))",
                        "(F / (2 + abs(F)))",
                        "exp(-abs(F))",
                        "log(1.5f + abs(F))",
                        "sqrt(1 + abs(F))",
                        "min(F, F)",
                        "max(F, F)",
                        "(B ? F : F)",
                        "(-F)");
    }

    /** Picks a pattern, and draws an int for each I, a boolean for each B and a float for each F. */
    private String fill(int depth, String... patterns) {
        return Pattern.compile("\\b[IBF]\\b")
                .matcher(patterns[RANDOM.nextInt(patterns.length)])
                .replaceAll(hole -> switch (hole.group()) {
                    case "I" -> integer(depth - 1 - RANDOM.nextInt(2));
                    case "B" -> truth(depth - 1 - RANDOM.nextInt(2));
                    default -> real(depth - 1);
                });
    }

    private static void compile() {
        List<String> texts = new ArrayList<>();
        var lambdas = new StringJoiner(",\n");
        for (int n = 0; n < 4 * COUNT; n++) {
            var grammar = new RandomFunctions(n % 4 < 2);
            texts.add(n % 2 == 0 ? "s + " + grammar.real(grammar.wild ? 3 : 2) : grammar.truth(grammar.wild ? 3 : 2));
            lambdas.add((n % 2 == 0 ? "(ScoreFunction) (s, " : "(VisibleFunction) (") + "b, h, p, j) -> "
                    + texts.getLast());
        }
        Object[] made = run("""
                import dev.attention4j.*;
                import static java.lang.Math.*;
                public class Drawn {
                    public static Object[] make(float[][] rel, float[] rate, int[][] doc) {
                        return new Object[] {%s};
                    }
                }
                """.formatted(lambdas));
        for (int n = 0; n < made.length; n += 2) {
            (n % 4 < 2 ? WILD_SCORES : TAME_SCORES).add(new Drawn<>(texts.get(n), (ScoreFunction) made[n]));
            (n % 4 < 2 ? WILD_MASKS : TAME_MASKS).add(new Drawn<>(texts.get(n + 1), (VisibleFunction) made[n + 1]));
        }
    }

    private static Object[] run(String source) {
        try {
            Path folder = Files.createTempDirectory("drawn");
            Path file = Files.writeString(folder.resolve("Drawn.java"), source);
            Stream.of(folder, file, folder.resolve("Drawn.class"))
                    .forEach(path -> path.toFile().deleteOnExit());
            String classes = Path.of(Options.class
                            .getProtectionDomain()
                            .getCodeSource()
                            .getLocation()
                            .toURI())
                    .toString();
            assertThat(ToolProvider.getSystemJavaCompiler()
                            .run(null, null, null, "-cp", classes, "-proc:none", "-nowarn", file.toString()))
                    .isZero();
            var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, RandomFunctions.class.getClassLoader());
            return (Object[]) loader.loadClass("Drawn")
                    .getMethod("make", float[][].class, float[].class, int[][].class)
                    .invoke(null, REL, RATE, DOC);
        } catch (IOException | ReflectiveOperationException | URISyntaxException e) {
            throw new IllegalStateException(e);
        }
    }
}
