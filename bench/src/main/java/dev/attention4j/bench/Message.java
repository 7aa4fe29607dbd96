package dev.attention4j.bench;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;

/** As much of Protocol Buffers' encoding as an ONNX model of one node needs. */
final class Message {
    private static final int INTEGER = 0;
    private static final int BYTES = 2;

    private final ByteArrayOutputStream encoded = new ByteArrayOutputStream();

    Message add(int field, int value) {
        write(field << 3 | INTEGER);
        write(value);
        return this;
    }

    Message add(int field, String value) {
        return add(field, value.getBytes(StandardCharsets.UTF_8));
    }

    Message add(int field, Message value) {
        return add(field, value.toBytes());
    }

    byte[] toBytes() {
        return encoded.toByteArray();
    }

    private Message add(int field, byte[] value) {
        write(field << 3 | BYTES);
        write(value.length);
        encoded.writeBytes(value);
        return this;
    }

    /** Writes seven bits to a byte, whose top bit says that more follow. */
    private void write(int value) {
        int rest = value;
        for (; rest >= 0x80; rest >>>= 7) {
            encoded.write(rest | 0x80);
        }
        encoded.write(rest);
    }
}
