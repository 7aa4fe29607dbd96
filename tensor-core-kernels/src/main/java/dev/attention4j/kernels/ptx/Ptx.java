package dev.attention4j.kernels.ptx;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * One kernel under construction, for a one-dimensional grid, with one block of parameters.
 *
 * <p>The lanes of a warp never part: every branch takes a condition on which the whole warp agrees, and what differs
 * from lane to lane is a select or a guarded memory access.
 */
public final class Ptx {
    public static final int WARP = 32;

    private final StringBuilder body = new StringBuilder();
    private final String name;
    private final int threads;
    private final I32 thread;
    private final I32 lane;
    private final I32 warp;
    private int registers;
    private int labels;
    private int halves;
    private boolean startsEarly;
    private PtxTarget target;

    /** A kernel for every card. */
    public Ptx(String name, int warps) {
        this(name, warps, PtxTarget.SM_75);
    }

    /** @param baseline the oldest architecture to run on; what that lacks is made up of older instructions */
    public Ptx(String name, int warps, PtxTarget baseline) {
        this.target = baseline;
        this.name = name;
        this.threads = warps * WARP;
        this.thread = i32("mov.u32", "%tid.x");
        this.lane = thread.and(WARP - 1);
        this.warp = thread.shr(5).uniform();
    }

    public int threads() {
        return threads;
    }

    public int warps() {
        return threads / WARP;
    }

    public I32 thread() {
        return thread;
    }

    public I32 lane() {
        return lane;
    }

    public I32 warp() {
        return warp;
    }

    public I32 block() {
        return i32("mov.u32", "%ctaid.x");
    }

    /** The number of blocks in the grid. */
    public I32 blocks() {
        return i32("mov.u32", "%nctaid.x");
    }

    public I32 of(int value) {
        return i32("mov.b32", value);
    }

    public F32 of(float value) {
        return of(Float.floatToRawIntBits(value)).asFloat();
    }

    public Pred always() {
        return of(0).eq(0);
    }

    public I32 intParameter(int offset) {
        return i32("ld.param.b32", "[parameters+" + offset + "]");
    }

    public I64 longParameter(int offset) {
        return i64("ld.param.b64", "[parameters+" + offset + "]");
    }

    /** The start of the block's shared memory, aligned to 1,024 bytes. */
    public Shared sharedMemory() {
        return new Shared(i32("mov.u32", "memory"), 0);
    }

    /** Runs {@code action} if the condition, which must be the same in every lane of a warp, holds. */
    public void when(Pred condition, Runnable action) {
        String end = label();
        emit("@!" + condition + " bra.uni", end);
        action.run();
        place(end);
    }

    /** Runs one of two actions, by a condition that must be the same in every lane of a warp. */
    public void either(Pred condition, Runnable ifTrue, Runnable ifFalse) {
        String end = label();
        when(condition, () -> {
            ifTrue.run();
            emit("bra.uni", end);
        });
        ifFalse.run();
        place(end);
    }

    /** Repeats {@code action} while the condition, which must be the same in every lane of a warp, holds. */
    public void loop(Supplier<Pred> condition, Runnable action) {
        when(
                condition.get(),
                () -> repeat(() -> {
                    action.run();
                    return condition.get();
                }));
    }

    /** Runs {@code action} again and again, until it returns false; all lanes of a warp must agree on that. */
    public void repeat(Supplier<Pred> action) {
        String top = label();
        place(top);
        emit(".pragma", "\"nounroll\"");
        emit("@" + action.get() + " bra.uni", top);
    }

    /** Repeats {@code action} until it leaves, by running what it is given; a warp leaves as a whole. */
    public void forever(Consumer<Runnable> action) {
        String top = label();
        String end = label();
        place(top);
        emit(".pragma", "\"nounroll\"");
        action.accept(() -> emit("bra.uni", end));
        emit("bra.uni", top);
        place(end);
    }

    /** A run-time {@code for (i = from; i < to; i += step)}. */
    public void loop(I32 from, I32 to, int step, Consumer<I32> action) {
        I32 index = from.copy();
        loop(() -> index.lt(to), () -> {
            action.accept(index);
            index.set(index.plus(step));
        });
    }

    /** Ends the warp if the condition, which must be the same in all its lanes, holds. */
    public void exitIf(Pred condition) {
        when(condition, () -> emit("ret"));
    }

    /** Waits for every warp of the block, and makes their writes to shared memory visible. */
    public void barrier() {
        emit("bar.sync", 0);
    }

    /** Makes the writes of this warp's lanes to shared memory visible to each other. */
    public void warpBarrier() {
        emit("bar.warp.sync", -1);
    }

    /** Closes a group of the asynchronous copies that this thread has started. */
    public void commitCopies() {
        if (has(PtxTarget.SM_80)) {
            emit("cp.async.commit_group");
        }
    }

    /** Waits until all but the {@code newest} groups of this thread's copies have landed. */
    public void awaitCopies(int newest) {
        if (has(PtxTarget.SM_80)) {
            emit("cp.async.wait_group", newest);
        }
    }

    /**
     * From sm_90 on, makes this a kernel that {@linkplain Kernel#startsEarly starts early}, and lets the next in the stream
     * start now, if it is one too. That will wait only for this one, which so must {@link #awaitPreviousKernel} before it ends.
     */
    public void admitNextKernel() {
        require(PtxTarget.SM_90);
        startsEarly = true;
        emit("griddepcontrol.launch_dependents");
    }

    /** From sm_90 on, makes this a kernel that {@linkplain Kernel#startsEarly starts early}, and waits here. */
    public void awaitPreviousKernel() {
        require(PtxTarget.SM_90);
        startsEarly = true;
        emit("griddepcontrol.wait");
    }

    /** Drops what earlier kernels left in this multiprocessor's L1 cache, as {@link #awaitPreviousKernel} does too. */
    public void fenceDeviceMemory() {
        emit("fence.acq_rel.gpu");
    }

    /** Hides the launches of this kernel and the next, each behind the one before. It must precede every load. */
    public void joinChain() {
        awaitPreviousKernel();
        admitNextKernel();
    }

    /** The module. {@code residentBlocks} caps the registers so that a multiprocessor holds that many blocks. */
    public Kernel finish(int parameterBytes, int sharedBytes, int residentBlocks) {
        String text = """
                .version %s
                .target %s
                .address_size 64
                .extern .shared .align 1024 .b8 memory[];
                .visible .entry %s(.param .align %9$s .b8 parameters[%s])
                .maxntid %s, 1, 1
                .minnctapersm %s
                {
                .reg .pred %%p<%7$s>;
                .reg .b32 %%r<%7$s>;
                .reg .b64 %%d<%7$s>;
                %8$sret;
                }
                """.formatted(
                        target.version,
                        target.architecture,
                        name,
                        parameterBytes,
                        threads,
                        residentBlocks,
                        registers,
                        (halves > 0 ? ".reg .b16 %h<" + halves + ">;\n" : "") + body,
                        target == PtxTarget.SM_90A ? TensorMap.BYTES / 2 : Long.BYTES);
        return new Kernel(name, text, threads, sharedBytes, startsEarly);
    }

    /** The assembler may move a load that goes through the read-only cache up past the wait for its data. */
    String globalLoad() {
        return startsEarly ? "ld.global" : "ld.global.nc";
    }

    boolean has(PtxTarget architecture) {
        return target.compareTo(architecture) >= 0;
    }

    void require(PtxTarget needed) {
        target = has(needed) ? target : needed;
    }

    I32 newI32() {
        return new I32(this, "%r" + registers++);
    }

    Pred newPred() {
        return new Pred(this, "%p" + registers++);
    }

    /** The low and the high half of a word, for the few instructions that take only 16-bit registers. */
    List<String> halves(I32 word) {
        List<String> names = List.of("%h" + halves++, "%h" + halves++);
        emit("mov.b32", "{" + String.join(", ", names) + "}", word);
        return names;
    }

    /** As many new registers as that many bytes fill. */
    I32[] newWords(int bytes) {
        I32[] words = new I32[Math.ceilDiv(bytes, Integer.BYTES)];
        Arrays.setAll(words, _ -> newI32());
        return words;
    }

    I32 i32(String opcode, Object... sources) {
        return define(newI32(), opcode, sources);
    }

    F32 f32(String opcode, Object... sources) {
        return i32(opcode, sources).asFloat();
    }

    I64 i64(String opcode, Object... sources) {
        return define(new I64(this, "%d" + registers++), opcode, sources);
    }

    Pred pred(String opcode, Object... sources) {
        return define(newPred(), opcode, sources);
    }

    void emit(String opcode, Object... operands) {
        body.append(opcode).append(' ').append(list(operands)).append(";\n");
    }

    static String vector(Value... values) {
        return "{" + list(values) + "}";
    }

    /** The type suffix of an access to that many 32-bit words. */
    static String words(int count) {
        return count == 1 ? ".b32" : ".v" + count + ".b32";
    }

    private <V extends Value> V define(V result, String opcode, Object[] sources) {
        emit(opcode, result, list(sources));
        return result;
    }

    private static String list(Object[] operands) {
        return Arrays.stream(operands).map(String::valueOf).collect(Collectors.joining(", "));
    }

    private String label() {
        return "L" + labels++;
    }

    private void place(String label) {
        body.append(label).append(":\n");
    }
}
