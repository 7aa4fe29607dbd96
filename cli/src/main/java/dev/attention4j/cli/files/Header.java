package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.BadFileException.require;

import java.math.BigInteger;
import java.nio.ByteOrder;
import java.util.List;

/** What a file says of one tensor. Its size in bytes fits a {@code long}. */
record Header(StoredType type, List<Long> shape, ByteOrder order, boolean columnMajor) {
    Header {
        require(
                shape.size() <= FileLimits.RANK,
                () -> "has " + shape.size() + " axes, and the limit is " + FileLimits.RANK);
        require(shape.stream().allMatch(size -> size >= 0), () -> "shape " + shape + " has a negative size");
        BigInteger extent = shape.stream()
                .map(size -> BigInteger.valueOf(Math.max(1, size)))
                .reduce(BigInteger.ONE, BigInteger::multiply);
        long limit = shape.contains(0L) ? FileLimits.EMPTY_EXTENT : Long.MAX_VALUE / Long.BYTES;
        require(extent.compareTo(BigInteger.valueOf(limit)) <= 0, () -> "shape " + shape + " is too large");
    }

    long elements() {
        return shape.stream().reduce(1L, (a, b) -> a * b);
    }

    long bytes() {
        return elements() * type.bytes();
    }

    long[] sizes() {
        return shape.stream().mapToLong(Long::longValue).toArray();
    }

    long[] strides() {
        long[] strides = new long[shape.size()];
        long step = 1;
        for (int n = 0; n < strides.length; n++) {
            int axis = columnMajor ? n : strides.length - 1 - n;
            strides[axis] = step;
            step *= shape.get(axis);
        }
        return strides;
    }

    void requireBytes(long present) {
        require(
                present == bytes(),
                () -> this + " takes " + bytes() + " bytes, but there are " + present + "; the file is "
                        + (present < bytes() ? "truncated, or its header is wrong" : "longer than its header says"));
    }

    @Override
    public String toString() {
        return type + shape.toString();
    }
}
