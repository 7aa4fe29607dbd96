package dev.attention4j.internal.tornado;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.Charset;

/** Collects what one thread prints, which is the only way in which TornadoVM shows its code. */
final class Transcript extends OutputStream {
    private final Thread speaker = Thread.currentThread();
    private final PrintStream others = System.out;
    private final ByteArrayOutputStream said = new ByteArrayOutputStream();

    private Transcript() {}

    /** Runs an action, and returns what it printed. What other threads print meanwhile goes where it did. */
    static String of(Runnable action) {
        Transcript transcript = new Transcript();
        Charset charset = transcript.others.charset();
        System.setOut(new PrintStream(transcript, true, charset));
        try {
            action.run();
        } finally {
            System.setOut(transcript.others);
        }
        return transcript.said.toString(charset).replace("\0", "");
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (Thread.currentThread().equals(speaker)) {
            said.write(bytes, offset, length);
        } else {
            others.write(bytes, offset, length);
        }
    }
}
