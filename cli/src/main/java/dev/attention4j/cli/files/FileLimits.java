package dev.attention4j.cli.files;

/** What a file may ask of its reader. docs/cli.md states the same figures. */
final class FileLimits {
    static final int SAFETENSORS_HEADER_BYTES = 16 << 20;
    static final int NPY_HEADER_BYTES = 64 << 10;
    static final int RANK = 8;

    /** One array of a .npz file, which is unpacked into memory. */
    static final long UNPACKED_BYTES = 64L << 30;

    /** The product of an empty tensor's other axes, for which no data vouches. */
    static final long EMPTY_EXTENT = 1 << 26;

    private FileLimits() {}
}
