package dev.attention4j;

/** What a tensor's elements are. All are stored in the machine's byte order. */
public enum DataType {
    FLOAT32("f32", 4),
    FLOAT16("f16", 2),
    BFLOAT16("bf16", 2),
    /** One byte; zero is false and anything else true. */
    BOOL("bool", 1),
    INT32("int32", 4),
    INT64("int64", 8);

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

    public boolean isFloat() {
        return this == FLOAT32 || this == FLOAT16 || this == BFLOAT16;
    }

    /** Returns the short name that messages and the command line use, such as {@code bf16}. */
    @Override
    public String toString() {
        return label;
    }
}
