package dev.attention4j.cli.bench;

/**
 * How the keys of a made-up problem are masked and stored.
 *
 * @param pageSize 0 for contiguous keys
 */
record Keys(MaskPattern mask, int pageSize) {
    public static final Keys PLAIN = new Keys(MaskPattern.NONE, 0);

    public Keys {
        if (pageSize < 0) {
            throw new IllegalArgumentException("the page size must be positive, or 0 for none, but is " + pageSize);
        }
    }

    boolean isMasked() {
        return mask != MaskPattern.NONE;
    }

    boolean isPaged() {
        return pageSize > 0;
    }
}
