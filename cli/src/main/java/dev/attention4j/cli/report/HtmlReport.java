package dev.attention4j.cli.report;

import com.google.gson.Gson;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One page that needs no other file: its style, its scripts, the chart library and the rows are all inside it. */
public final class HtmlReport {
    private static final Pattern INCLUDE = Pattern.compile("\\{\\{([\\w./-]+)}}");

    private HtmlReport() {}

    public static String of(List<Row> rows) {
        // Gson escapes <, > and &, so no name can end the script element that holds the rows.
        String data = new Gson().toJson(Json.objects(rows));
        return INCLUDE.matcher(resource("page.html"))
                .replaceAll(name ->
                        Matcher.quoteReplacement(name.group(1).equals("rows") ? data : resource(name.group(1))));
    }

    private static String resource(String name) {
        try (InputStream in = HtmlReport.class.getResourceAsStream(name)) {
            if (in == null) {
                throw new IOException("this installation of attn lacks " + name);
            }
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot make the report: " + e.getMessage(), e);
        }
    }
}
