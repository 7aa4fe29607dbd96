package dev.attention4j;

/** What a tensor's elements are. All are stored in the machine's byte order. */
public enum DataType {
    FLOAT32("f32", 4),
    FLOAT16("f16", 2),
    BFLOAT16("bf16", 2),
    /** One byte; zero is false and anything else true. */
    BOOL("bool", 1),
    INT32("int32", 4),
    INT64("int64", 8),
    /** For keys and values: 4 bits of exponent and 3 of fraction, up to ±448, with NaN but no infinity. */
    FLOAT8_E4M3("fp8", 1),
    /** For keys and values: from −128 to 127. */
    INT8("int8", 1);

    private final String label;
    private final int bytes;

    DataType(String label, int bytes) {
        this.label = label;
        this.bytes = bytes;
    }

    /** Returns the size of one element. */
    public int bytes() {
        return bytes;
    }

    /** Returns whether it is f32, f16 or bf16, the types that queries can have. */
    public boolean isFloat() {
        return this == FLOAT32 || this == FLOAT16 || this == BFLOAT16;
    }

    /** Returns the short name that messages and the command line use, such as {@code bf16}. */
    @Override
    public String toString() {
        return label;
    }
}
