package dev.attention4j.kernels.ptx;

/** Instructions that one lane issues for its whole warp, after all that the others have done. It is always the same lane. */
final class Elected {
    private Elected() {}

    static void emit(Ptx ptx, String opcode, Object... operands) {
        ptx.require(PtxTarget.SM_90A);
        Pred elected = ptx.newPred();
        ptx.warpBarrier();
        ptx.emit("elect.sync", "_|" + elected, -1);
        ptx.emit("@" + elected + " " + opcode, operands);
    }
}
