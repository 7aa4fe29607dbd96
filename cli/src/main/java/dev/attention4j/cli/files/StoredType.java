package dev.attention4j.cli.files;

import dev.attention4j.DataType;
import java.util.Arrays;
import java.util.Optional;

/** The element types that files may hold, under their safetensors names. */
public enum StoredType {
    F64("float64", "f8", 8, DataType.FLOAT32),
    F32("float32", "f4", 4, DataType.FLOAT32),
    F16("float16", "f2", 2, DataType.FLOAT16),
    BF16("bfloat16", "", 2, DataType.BFLOAT16),
    F8_E4M3("float8_e4m3", "", 1, DataType.FLOAT8_E4M3),
    BOOL("bool", "b1", 1, DataType.BOOL),
    I8("int8", "i1", 1, DataType.INT32),
    U8("uint8", "u1", 1, DataType.INT32),
    I16("int16", "i2", 2, DataType.INT32),
    U16("uint16", "u2", 2, DataType.INT32),
    I32("int32", "i4", 4, DataType.INT32),
    U32("uint32", "u4", 4, DataType.INT64),
    I64("int64", "i8", 8, DataType.INT64),
    U64("uint64", "u8", 8, DataType.INT64);

    private final String label;
    private final String numpyCode;
    private final int bytes;
    private final DataType loaded;

    StoredType(String label, String numpyCode, int bytes, DataType loaded) {
        this.label = label;
        this.numpyCode = numpyCode;
        this.bytes = bytes;
        this.loaded = loaded;
    }

    static StoredType of(DataType type) {
        return switch (type) {
            case FLOAT32 -> F32;
            case FLOAT16 -> F16;
            case BFLOAT16 -> BF16;
            case BOOL -> BOOL;
            case INT32 -> I32;
            case INT64 -> I64;
            case INT8 -> I8;
            case FLOAT8_E4M3 -> F8_E4M3;
        };
    }

    static Optional<StoredType> inSafetensors(String name) {
        return Arrays.stream(values()).filter(type -> type.name().equals(name)).findFirst();
    }

    static Optional<StoredType> inNumpy(String code) {
        return Arrays.stream(values())
                .filter(type -> !code.isEmpty() && type.numpyCode.equals(code))
                .findFirst();
    }

    /** Returns the type that the library gets for it. */
    public DataType loaded() {
        return loaded;
    }

    String numpyCode() {
        return numpyCode;
    }

    int bytes() {
        return bytes;
    }

    @Override
    public String toString() {
        return label;
    }
}
