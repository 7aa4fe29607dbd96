package dev.attention4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** What a command line printed and returned. */
record Outcome(int status, String out, String err) {
    /** Runs attn in this JVM, on some words parted by spaces and then some arguments that may hold spaces. */
    static Outcome attn(String words, Object... more) {
        var out = new StringWriter();
        var err = new StringWriter();
        String[] arguments = Stream.concat(
                        Arrays.stream(words.split(" ", -1)), Arrays.stream(more).map(Object::toString))
                .toArray(String[]::new);
        int status = Attn.execute(new PrintWriter(out), new PrintWriter(err), arguments);
        return new Outcome(status, out.toString(), err.toString());
    }

    Outcome succeeded() {
        assertThat(status).as(err + out).isZero();
        return this;
    }

    /** Asserts a message that names the cause, with no stack trace and no results. */
    void ended(int expected, String cause) {
        assertThat(err).contains(cause).doesNotContain("\tat ", "Exception");
        assertThat(out).isEmpty();
        assertThat(status).as(err).isEqualTo(expected);
    }

    List<JsonObject> rows() {
        return JsonParser.parseString(out).getAsJsonArray().asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }

    List<String> column(String key) {
        return rows().stream()
                .map(row -> row.has(key) ? row.get(key).getAsString() : "")
                .toList();
    }
}
