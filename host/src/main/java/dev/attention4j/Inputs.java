package dev.attention4j;

import static dev.attention4j.internal.base.Checks.require;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Objects;
import java.util.Optional;

/**
 * The tensors of one call. Immutable, and holds them by reference; they are checked against each other when used.
 *
 * <p>Shapes here are for {@link Layout#BHSD}: B batches, H query heads, Hkv key heads, Lq queries, Lk keys, head size D
 * and value size Dv.
 */
public final class Inputs {
    private enum Name {
        Q,
        K,
        V,
        K_SCALE,
        V_SCALE,
        ATTENTION_MASK,
        BIAS,
        ALIBI_SLOPES,
        SINKS,
        KV_LENGTHS,
        Q_OFFSETS,
        KV_OFFSETS,
        PAGE_TABLE,
        DOUT,
        DLSE,
        TOTAL_OUT,
        TOTAL_LSE
    }

    private final EnumMap<Name, Tensor> tensors;
    private final Optional<Mask> mask;
    private final boolean latent;

    private Inputs(EnumMap<Name, Tensor> tensors, Optional<Mask> mask, boolean latent) {
        this.latent = latent;
        this.tensors = tensors;
        this.mask = mask;
    }

    /**
     * Takes q {@code [B,H,Lq,D]}, k {@code [B,Hkv,Lk,D]} and v {@code [B,Hkv,Lk,Dv]}, where Hkv divides H. All have one
     * float type, except that forward takes an f32 q with 16-bit k and v, and any q with fp8 or int8 k and v.
     */
    public static Inputs of(Tensor q, Tensor k, Tensor v) {
        return new Inputs(new EnumMap<>(Name.class), Optional.empty(), false)
                .put(Name.Q, q)
                .put(Name.K, k)
                .put(Name.V, v);
    }

    /**
     * Takes the inputs of latent attention (MLA), whose values are the first {@code valueSize} elements of each key. Forward
     * stores and reads them once. Backward's gradient of V belongs to those elements: add it to that of K.
     */
    public static Inputs latent(Tensor q, Tensor k, int valueSize) {
        int last = k.rank() - 1;
        require(
                last >= 0 && valueSize >= 0 && valueSize <= k.size(last),
                () -> "the value size must be from 0 to the head size of k, but is " + valueSize + " and k is " + k);
        return new Inputs(of(q, k, k.slice(last, 0, valueSize)).tensors, Optional.empty(), true);
    }

    /** Replaces q, k and v, and keeps the rest. The values are then tensors of their own, and not latent. */
    public Inputs withTensors(Tensor q, Tensor k, Tensor v) {
        return new Inputs(new EnumMap<>(tensors), mask, false)
                .put(Name.Q, q)
                .put(Name.K, k)
                .put(Name.V, v);
    }

    /**
     * Makes each element of 8-bit k and v stand for itself times its scale. A scale is f32, and broadcasts to the shape of
     * k without its last axis: so there is one in all, or one for each head or token.
     */
    public Inputs withScales(Tensor kScale, Tensor vScale) {
        return with(Name.K_SCALE, kScale).put(Name.V_SCALE, vScale);
    }

    /** Adds a boolean tensor that broadcasts to {@code [B,H,Lq,Lk]}; true means attend. It is never expanded. */
    public Inputs withMask(Tensor mask) {
        return withMask(Mask.of(mask));
    }

    public Inputs withMask(Mask mask) {
        return new Inputs(tensors, Optional.of(mask), latent);
    }

    /** Takes a tokenizer's {@code attention_mask}, a row for each sequence, and copies it. Not 0 means attend. */
    public Inputs withAttentionMask(long[][] rows) {
        int keys = rows.length == 0 ? 0 : rows[0].length;
        for (long[] row : rows) {
            require(
                    row.length == keys,
                    () -> "the rows of attention_mask must be padded to one length, but have " + keys + " and "
                            + row.length + " tokens");
        }
        return withAttentionMask(
                Tensor.of(Arrays.stream(rows).flatMapToLong(Arrays::stream).toArray(), rows.length, keys));
    }

    /**
     * Hides the padding of a batch, on either side, by {@code [B,Lk]} booleans or integers. Not 0 means attend; on a
     * card only an integer's lowest byte is read. With a mask too, both must show a key, and both lie on the host.
     */
    public Inputs withAttentionMask(Tensor tokens) {
        return with(Name.ATTENTION_MASK, tokens);
    }

    /** Adds a tensor of any float type, broadcast to {@code [B,H,Lq,Lk]}, to the scores. Only −∞ hides a key. */
    public Inputs withBias(Tensor bias) {
        return with(Name.BIAS, bias);
    }

    /** Subtracts {@code slopes[h]} times the distance between query and key from each score. The shape is {@code [H]}. */
    public Inputs withAlibiSlopes(Tensor slopes) {
        return with(Name.ALIBI_SLOPES, slopes);
    }

    /** Adds {@code exp(sinks[h])} to each row's softmax denominator. The shape is {@code [H]}. */
    public Inputs withSinks(Tensor sinks) {
        return with(Name.SINKS, sinks);
    }

    /** Gives each sequence its own number of keys, as {@code [B]} integers. The slots past it may hold anything. */
    public Inputs withKvLengths(Tensor lengths) {
        return with(Name.KV_LENGTHS, lengths);
    }

    /**
     * Packs sequences end to end: q, k and v are {@code [tokens,heads,size]} in either layout, and each of the two
     * {@code [B+1]} integer tensors starts at 0 and never falls.
     */
    public Inputs withOffsets(Tensor qOffsets, Tensor kvOffsets) {
        return with(Name.Q_OFFSETS, qOffsets).with(Name.KV_OFFSETS, kvOffsets);
    }

    /**
     * Packs only the queries, over keys that have {@linkplain #withKvLengths lengths} and perhaps pages. So prompts, chunks
     * and single tokens can share one call.
     */
    public Inputs withOffsets(Tensor qOffsets) {
        return with(Name.Q_OFFSETS, qOffsets);
    }

    /**
     * Makes axis 0 of k and v count pages, and their length axis the page size. Row {@code b} of the {@code [B,pages]}
     * integer table lists the pages of sequence {@code b}. Needs {@link #withKvLengths}; forward only.
     * Entries past a sequence's length, or wholly behind its window, are ignored, and may be −1.
     */
    public Inputs withPageTable(Tensor table) {
        return with(Name.PAGE_TABLE, table);
    }

    /** Adds the gradient of the loss by {@code out}, which backward needs. It has the type and shape of {@code out}. */
    public Inputs withDout(Tensor dout) {
        return with(Name.DOUT, dout);
    }

    /** Adds the gradient of the loss by {@code lse}, for a loss that uses it. It is f32, and shaped as {@code lse}. */
    public Inputs withDlse(Tensor dlse) {
        return with(Name.DLSE, dlse);
    }

    /**
     * Says that k and v are only a part of the keys, and gives the result over all of them, both in f32. Backward then
     * runs no forward, and gives this part's dk and dv, and its share of dq. Give sinks to one part only.
     */
    public Inputs withTotal(Result total) {
        return with(Name.TOTAL_OUT, total.out()).with(Name.TOTAL_LSE, total.lse());
    }

    public Tensor q() {
        return tensors.get(Name.Q);
    }

    public Tensor k() {
        return tensors.get(Name.K);
    }

    public Tensor v() {
        return tensors.get(Name.V);
    }

    /** Returns whether v is the start of each key; see {@link #latent}. */
    public boolean isLatent() {
        return latent;
    }

    public Optional<Tensor> kScale() {
        return find(Name.K_SCALE);
    }

    public Optional<Tensor> vScale() {
        return find(Name.V_SCALE);
    }

    public Optional<Mask> mask() {
        return mask;
    }

    public Optional<Tensor> attentionMask() {
        return find(Name.ATTENTION_MASK);
    }

    public Optional<Tensor> bias() {
        return find(Name.BIAS);
    }

    public Optional<Tensor> alibiSlopes() {
        return find(Name.ALIBI_SLOPES);
    }

    public Optional<Tensor> sinks() {
        return find(Name.SINKS);
    }

    public Optional<Tensor> kvLengths() {
        return find(Name.KV_LENGTHS);
    }

    public Optional<Tensor> qOffsets() {
        return find(Name.Q_OFFSETS);
    }

    public Optional<Tensor> kvOffsets() {
        return find(Name.KV_OFFSETS);
    }

    public Optional<Tensor> pageTable() {
        return find(Name.PAGE_TABLE);
    }

    public Optional<Tensor> dout() {
        return find(Name.DOUT);
    }

    public Optional<Tensor> dlse() {
        return find(Name.DLSE);
    }

    public Optional<Result> total() {
        return find(Name.TOTAL_OUT).map(out -> new Result(out, tensors.get(Name.TOTAL_LSE)));
    }

    @Override
    public String toString() {
        return "Inputs" + tensors + mask.map(m -> " and a mask").orElse("");
    }

    private Optional<Tensor> find(Name name) {
        return Optional.ofNullable(tensors.get(name));
    }

    private Inputs with(Name name, Tensor tensor) {
        return new Inputs(new EnumMap<>(tensors), mask, latent).put(name, tensor);
    }

    /** Changes inputs that no one has seen yet. */
    private Inputs put(Name name, Tensor tensor) {
        tensors.put(name, Objects.requireNonNull(tensor, () -> name + " is null"));
        return this;
    }
}
