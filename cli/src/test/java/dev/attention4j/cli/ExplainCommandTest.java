package dev.attention4j.cli;

import static dev.attention4j.cli.Outcome.attn;
import static org.assertj.core.api.Assertions.assertThat;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExplainCommandTest {
    private static final String TILES = "explain --engine=cpu --block-m=64 --block-n=64 ";

    @Test
    void countsAndDrawsTheTiles() {
        assertThat(attn(TILES + "--shape=2,3,192,8 --causal").succeeded().out())
                .contains("engine   cpu", "54 in all: 18 full, 18 partial, 18 skipped (33.3%)")
                .endsWith(" + . .\n # + .\n # # +\n");
    }

    @Test
    void drawsTheMaskOfTheHeadThatIsAskedFor() {
        String masked = TILES + "--shape=2,40,192,8 --mask=per-head --map=";

        assertThat(attn(masked + "0,0").succeeded().out()).endsWith(" + . .\n # + .\n # # +\n");
        assertThat(attn(masked + "1,24").succeeded().out()).endsWith(" # + .\n # # +\n # # #\n");
        attn(masked + "2,0").ended(2, "a batch below 2");
    }

    @ParameterizedTest
    @CsvSource({"t4, sm_75, mma.sync", "a100, sm_80, mma.sync", "RTX 4090, sm_8, mma.sync", "H100, sm_90a, wgmma"})
    void writesThePtxOfACardThatIsNotHere(String card, String target, String instruction) {
        assertThat(attn("explain --shape=4,16,4096,128 --dtype=f16 --kernel --card", card)
                        .succeeded()
                        .out())
                .contains(".target " + target, instruction);
    }

    @Test
    void givesBackwardsTilesApartFromForwards() {
        assertThat(attn(TILES + "--shape=1,1,64,8 --pass=both --threads=1 --backward-tiling=16,0")
                        .succeeded()
                        .out())
                .contains("--block-m=64 --block-n=64", "backward --backward-tiling=16,64,1,1\n");
        attn(TILES + "--shape=1,1,64,8 --backward-tiling=16").ended(2, "is not M,N");
        attn(TILES + "--shape=1,1,64,8 --pass=both --backward-tiling=99999,16").ended(2, "backward's block-m");
        attn(TILES + "--shape=1,1,64,8 --card=h100").ended(2, "no other --engine");
    }

    @Test
    void shrinksALargeMap() {
        String out = attn(TILES + "--shape=1,1,16384,8 --causal").succeeded().out();

        assertThat(out).contains("a mark is 8 x 8 tiles").endsWith(" #".repeat(31) + " +\n");
    }

    @Test
    void drawsAnImage(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("map.png");

        attn(TILES + "--shape=1,1,128,8 --kv-length=192 --causal --image", file).succeeded();

        BufferedImage image = ImageIO.read(file.toFile());
        assertThat(image.getWidth() * 2).isEqualTo(image.getHeight() * 3);
        assertThat(image.getRGB(16, 16)).isEqualTo(image.getRGB(48, 48)).isNotEqualTo(image.getRGB(80, 16));
    }

    @Test
    void takesFilesOrAShapeButNotBoth() {
        String file = "../examples/data/small.safetensors";

        assertThat(attn("explain --engine=cpu --format=json", file).succeeded().column("status"))
                .containsExactly("chosen");
        assertThat(attn("explain --engine=cpu --kernel", file).succeeded().out())
                .contains("dev.attention4j.internal.cpu");
        attn("explain --shape=1,1,1,1", file).ended(2, "either input files or a --shape");
        attn("explain --dtype=f16", file).ended(2, "their own sizes");
        attn("explain --shape=1,2,3").ended(2, "is not B,H,L,D");
    }

    @Test
    void givesEveryReasonForARefusalOnALineOfItsOwn() {
        Outcome outcome = attn("explain --shape=1,1,8,8 --engine=cpu --stages=9 --block-m=99999");

        outcome.ended(2, "engine cpu cannot run this:\n  block-m must");
        assertThat(outcome.err()).hasLineCount(3);
    }

    @Test
    void listsEveryEngineAmongTheDevices() {
        assertThat(attn("devices").succeeded().out()).contains("--device=cpu");
        assertThat(attn("devices --format=json").succeeded().column("engine")).contains("cpu", "reference");
    }
}
