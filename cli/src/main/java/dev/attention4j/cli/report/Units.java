package dev.attention4j.cli.report;

import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;

/** Figures for people to read, the same in every locale. */
public final class Units {
    private static final List<String> BYTE_UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB");
    private static final List<String> RATE_PREFIXES = List.of("T", "G", "M", "k");

    private Units() {}

    /** Returns four significant digits, with no exponent. */
    public static String figure(double value) {
        return Double.isFinite(value)
                ? new BigDecimal(String.format(Locale.ROOT, "%.3e", value)).toPlainString()
                : String.valueOf(value);
    }

    public static String time(double milliseconds) {
        if (milliseconds >= 10_000) {
            return figure(milliseconds / 1000) + " s";
        }
        return milliseconds < 1 ? figure(milliseconds * 1000) + " us" : figure(milliseconds) + " ms";
    }

    /** Returns a rate that is given in 10^12 a second with the prefix that fits it, such as {@code 55.08 GB/s}. */
    public static String rate(double tera, String unit) {
        int prefix = 0;
        double rate = tera;
        for (; rate > 0 && rate < 1 && prefix < RATE_PREFIXES.size() - 1; prefix++) {
            rate *= 1000;
        }
        return figure(rate) + " " + RATE_PREFIXES.get(prefix) + unit;
    }

    public static String bytes(double bytes) {
        int unit = 0;
        double size = bytes;
        for (; size >= 1024 && unit < BYTE_UNITS.size() - 1; unit++) {
            size /= 1024;
        }
        return String.format(Locale.ROOT, unit == 0 ? "%.0f %s" : "%.1f %s", size, BYTE_UNITS.get(unit));
    }

    public static String percent(double share) {
        return String.format(Locale.ROOT, "%.1f%%", 100 * share);
    }

    /** Returns a share with its sign. */
    public static String change(double share) {
        return String.format(Locale.ROOT, "%+.1f%%", 100 * share);
    }

    public static String error(double error) {
        return String.format(Locale.ROOT, "%.2e", error);
    }
}
