package dev.attention4j.cli.report;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReportsTest {
    private static final Row ROW = Row.EMPTY
            .with(Field.WINDOW_LEFT, -1)
            .with(Field.ENGINE, "cpu")
            .with(Field.DEFAULT, true)
            .with(Field.MEDIAN_MS, 0.25)
            .with(Field.TFLOPS, Double.NaN);

    @TempDir
    Path folder;

    @Test
    void keepsNamesAsTextInCsv() {
        List<Row> rows = List.of(ROW.with(Field.CASE, "=1+1"), ROW.with(Field.CASE, "a \"b\",\nc"));

        assertThat(Style.CSV.render(rows, List.of())).isEqualTo("""
                window_left,case,engine,default,median_ms
                -1,'=1+1,cpu,true,0.25
                -1,"a ""b"",
                c",cpu,true,0.25
                """);
    }

    @Test
    void keepsNamesAsTextOnAPageThatNeedsNoOtherFile() {
        String page = HtmlReport.of(List.of(ROW.with(Field.DEVICE_NAME, "</script><b>$1 {{page.css}}")));

        assertThat(page.contains("\\u003c/script\\u003e\\u003cb\\u003e$1 {{page.css}}"))
                .isTrue();
        assertThat(page.split("</script>", -1)).hasSize(4);
        assertThat(page.contains("<script src") || page.contains("<link ")).isFalse();
    }

    @Test
    void alignsATableAndDropsItsEmptyColumns() {
        List<Row> rows = List.of(ROW, ROW.with(Field.ENGINE, "tensor-core").with(Field.MEDIAN_MS, 12_345.0));

        assertThat(Style.TABLE.render(rows, List.of(Field.ENGINE, Field.TFLOPS, Field.MEDIAN_MS)))
                .isEqualTo("""
                engine           time
                cpu          250.0 us
                tensor-core   12.35 s
                """);
    }

    @ParameterizedTest
    @CsvSource({"578.04, 578.0 TB/s", "1, 1.000 TB/s", "0.256, 256.0 GB/s", "0.0005508, 550.8 MB/s", "0, 0.000 TB/s"})
    void givesRatesInUnitsThatFitButKeepsThemInTeraForPrograms(double tera, String shown) {
        List<Row> rows = List.of(Row.EMPTY.with(Field.TBPS, tera));

        assertThat(Style.TABLE.render(rows, List.of(Field.TBPS))).endsWith(shown + "\n");
        assertThat(Style.CSV.render(rows, List.of())).isEqualTo("tbps\n" + tera + "\n");
    }

    @Test
    void readsBackItsJsonAlsoAsWindowsSavesIt() throws IOException {
        String json = Json.of(List.of(ROW.with(Field.DEVICE_NAME, "é")));
        for (Charset charset : List.of(UTF_8, UTF_16LE)) {
            Path file = Files.writeString(folder.resolve("rows.json"), "\uFEFF" + json.replace("\n", "\r\n"), charset);

            assertThat(Json.of(Json.read(file))).isEqualTo(json);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "{}",
                "[1]",
                "[{}]",
                "[{\"engine\": \"cpu\"",
                "workload  pass",
                "[{\"engine\": \"cpu\", \"tflops\": \"1\"}]"
            })
    void refusesWhatIsNotResults(String text) throws IOException {
        Path file = Files.writeString(folder.resolve("rows.json"), text);

        assertThatThrownBy(() -> Json.read(file))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith(file + ": ");
    }
}
