package dev.attention4j.kernels.ptx;

import java.util.List;

/**
 * A 16×16 matrix of 16-bit elements spread over a warp, as four 8×8 parts. In each part, lane n holds a pair: row n / 4,
 * columns 2 (n % 4) and the next. A left operand's parts are top left, bottom left, top right, bottom right. A right
 * operand is held transposed, and its parts are those of its first eight columns, then those of the others.
 */
public record Fragment(I32 first, I32 second, I32 third, I32 fourth) {
    public static final int SIZE = 16;

    public List<I32> parts() {
        return List.of(first, second, third, fourth);
    }

    public void set(Fragment other) {
        first.set(other.first);
        second.set(other.second);
        third.set(other.third);
        fourth.set(other.fourth);
    }

    /**
     * Adds this matrix times one half of {@code right}, 16×8, to the sums: a pair in the top eight rows, then a pair in
     * the bottom eight.
     */
    public void multiplyAdd(Element type, Fragment right, int half, F32... sums) {
        List<I32> column = right.parts().subList(2 * half, 2 * half + 2);
        // Each word of the right factor covers eight steps along the summed axis.
        int words = first.ptx.has(PtxTarget.SM_80) ? 2 : 1;
        for (int n = 0; n < column.size(); n += words) {
            first.ptx.emit(
                    "mma.sync.aligned.m16n8k%s.row.col.f32.%2$s.%2$s.f32".formatted(8 * words, type.suffix),
                    Ptx.vector(sums),
                    Ptx.vector(parts().subList(2 * n, 2 * (n + words)).toArray(Value[]::new)),
                    Ptx.vector(column.subList(n, n + words).toArray(Value[]::new)),
                    Ptx.vector(sums));
        }
    }
}
