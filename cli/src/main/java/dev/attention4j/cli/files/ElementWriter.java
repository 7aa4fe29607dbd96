package dev.attention4j.cli.files;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;

/** Streams a tensor's elements in row-major order, a piece at a time. */
final class ElementWriter {
    private static final int PIECE = 1 << 16;

    private ElementWriter() {}

    static void write(Tensor tensor, DataType type, OutputStream out) throws IOException {
        Tensor flat = (tensor.isContiguous() ? tensor : tensor.copyAs(tensor.type())).reshape(tensor.elements());
        byte[] buffer = new byte[PIECE * type.bytes()];
        for (long from = 0; from < flat.elements(); from += PIECE) {
            int count = (int) Math.min(PIECE, flat.elements() - from);
            Tensor.wrap(type, MemorySegment.ofArray(buffer), count).copyFrom(flat.slice(0, from, from + count));
            out.write(buffer, 0, count * type.bytes());
        }
    }
}
