package dev.attention4j.kernels.ptx;

/** The oldest architecture and PTX version that have every instruction of a kernel, in ascending order. */
public enum PtxTarget {
    /** Has no asynchronous copies, no bf16, and matrix products of half the depth. */
    SM_75("sm_75", "7.5"),
    SM_80("sm_80", "7.5"),
    /** Converts fp8. */
    SM_89("sm_89", "8.1"),
    SM_90("sm_90", "8.1"),
    /** Hopper's own instructions, which no later architecture has. */
    SM_90A("sm_90a", "8.1");

    final String architecture;
    final String version;

    PtxTarget(String architecture, String version) {
        this.architecture = architecture;
        this.version = version;
    }
}
