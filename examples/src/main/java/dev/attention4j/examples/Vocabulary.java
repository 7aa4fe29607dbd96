package dev.attention4j.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The text of each token, from a tokenizer file of llama2.c.
 *
 * @param pieces with a char for each byte, since a token may be a part of a character
 */
record Vocabulary(List<String> pieces) {
    /** The token that starts a text, and so also ends the one before. */
    static final int START = 1;

    private static final Pattern RAW_BYTE = Pattern.compile("<0x(\\p{XDigit}{2})>");

    /**
     * Reads the tokenizer of a model with this many tokens.
     *
     * @throws IllegalArgumentException if the file is something else
     */
    static Vocabulary load(Path file, int tokens) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
        List<String> pieces = new ArrayList<>();
        try {
            bytes.getInt(); // The longest piece.
            while (bytes.hasRemaining()) {
                bytes.getFloat(); // A score, which only encoding needs.
                int length = bytes.getInt();
                String piece = new String(bytes.array(), bytes.position(), length, ISO_8859_1);
                bytes.position(bytes.position() + length);
                Matcher raw = RAW_BYTE.matcher(piece);
                pieces.add(raw.matches() ? Character.toString(Integer.parseInt(raw.group(1), 16)) : piece);
            }
        } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
            throw new IllegalArgumentException(file + " is not a tokenizer of llama2.c, or is cut short", e);
        }
        if (pieces.size() != tokens) {
            throw new IllegalArgumentException(file + " has " + pieces.size() + " tokens, but the model has " + tokens);
        }
        return new Vocabulary(pieces);
    }

    /** Returns the text of the tokens after {@link #START}, without the space that every text begins with. */
    String text(List<Integer> tokens) {
        String bytes = tokens.stream().map(pieces::get).collect(Collectors.joining());
        return new String(bytes.getBytes(ISO_8859_1), UTF_8).replaceFirst("^ ", "");
    }
}
