package dev.attention4j.kernels.attention;

import dev.attention4j.kernels.ptx.Element;
import dev.attention4j.kernels.ptx.Ptx;
import dev.attention4j.kernels.ptx.PtxTarget;
import dev.attention4j.kernels.ptx.Shared;
import dev.attention4j.kernels.tile.ElementFormat;
import dev.attention4j.kernels.tile.OperandTile;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the kernels of a problem are specialised on. Lengths, strides, the band and all scales are run-time values.
 *
 * @param baseline the oldest architecture whose instructions the kernels may take for granted
 * @param type that of q, out and all gradients
 * @param keyType that of k and v, which differs only beside a q of float32, or in 8 bits
 * @param accessBytes the widest access that all those tensors allow, as for {@code GlobalRows}
 * @param packedHeads the query heads of one group whose rows take turns in a tile, and so share each read of k and v;
 *     more than 1 only in forward, and only if the mask is the same for all heads
 * @param pageSize the keys in a page, or 0 if there are no pages
 * @param extras the types of those that are present among BIAS, ALIBI_SLOPES, SINKS and the scales
 * @param code what happens to a score, if that is more than the scale and a bias
 */
public record Variant(
        PtxTarget baseline,
        Element type,
        Element keyType,
        int headSize,
        int valueSize,
        int accessBytes,
        int packedHeads,
        int pageSize,
        Set<Feature> features,
        Map<Operand, Element> extras,
        Optional<ScoreCode> code) {

    public enum Feature {
        MASK,
        /** The mask's {@link Summary} was made on the host, and has a table for each region. */
        MASK_REGIONS,
        DROPOUT,
        /** The scale is zero, negative or extreme, so it cannot wait until the exponential. */
        ODD_SCALE,
        /** The bias is contiguous along the keys, and may be read in aligned pairs. */
        PAIRED_BIAS,
        /** The bias has 16 bits and a row for each query, and Hopper's copy engine may move its tiles. */
        TILED_BIAS,
        /** The {@link Summary} is that of the bias, which is then read only in partial tiles. There is no mask. */
        SCREENED_BIAS,
        /** Backward will follow, so forward saves the {@link RowStatistics}, and in 16 bits the {@link Residual}. */
        SAVING,
        /** The keys are a part of those that TOTAL_OUT and TOTAL_LSE cover, and backward starts from these. */
        TOTAL,
        /** Pages that lie behind the window may hold anything, or be missing from the table. */
        EVICTED_PAGES,
        /** V is the first columns of K, so one tile in shared memory can serve as both. */
        LATENT,
        /** A row of forward has the same bits in any batch; see {@link KeySegments}. */
        BATCH_INVARIANT,
        /** Forward takes only some of the packed sequences, by their number of queries; see {@link Varlen}. */
        MIXED_STEPS,
        /** The card and its driver let kernels {@linkplain Ptx#joinChain overlap their launches}. */
        CHAINED,
        /** The kernel of dQ also has a {@link TableAccumulator}. */
        TABLE_GRADIENT,
        /** Several blocks share the work on each tile of a gradient, and leave {@link GradientParts}. */
        PARTS
    }

    public Variant {
        features = Set.copyOf(features);
        extras = Map.copyOf(extras);
    }

    public boolean has(Feature feature) {
        return features.contains(feature);
    }

    public boolean has(Operand extra) {
        return extras.containsKey(extra);
    }

    /** Starts to build a kernel of this variant. */
    public Ptx newKernel(String name, int warps) {
        var ptx = new Ptx(name, warps, baseline);
        if (has(Feature.CHAINED)) {
            ptx.joinChain();
        }
        return ptx;
    }

    /** Whether a {@link Summary} tells which tiles to visit. */
    public boolean hasSummary() {
        return has(Feature.MASK) || has(Feature.SCREENED_BIAS);
    }

    /** Whether scores stay bare products, and the scale is applied as part of the exponential. */
    public boolean foldsScale() {
        return !(has(Feature.ODD_SCALE) || has(Operand.BIAS) || code.isPresent());
    }

    /** Whether a score costs more than its product and its exponential. */
    public boolean hasCostlyScores() {
        return scoreWeight() > 0;
    }

    /** The registers that scores take beside their tile, in the rough units of {@link ScoreCode#weight}. */
    public int scoreWeight() {
        return (has(Feature.DROPOUT) ? 1 : 0)
                + (has(Operand.BIAS) ? 1 : 0)
                + code.map(ScoreCode::weight).orElse(0);
    }

    /** Whether the code of a score takes so many registers that only the narrowest tiles leave them. */
    public boolean hasLongCode() {
        return code.filter(it -> it.weight() > 2).isPresent();
    }

    /** Whether backward keeps a derivative beside each score. */
    public boolean keepsSlopes() {
        return code.flatMap(ScoreCode::byScore)
                .filter(slope -> slope.dependence().score())
                .isPresent();
    }

    /** The columns of q, k, v, out or one of their gradients. */
    public int columns(Operand operand) {
        return switch (operand) {
            case Q, K, DQ, DK -> headSize;
            default -> valueSize;
        };
    }

    /** Whether products are made of {@link ElementFormat#scaled scaled} pieces, to keep the precision of float32. */
    public boolean isSplit() {
        return type == Element.FLOAT;
    }

    /** Whether k and v have 8 bits. They are then widened to f16, and q and the weights are scaled into its range. */
    public boolean isQuantized() {
        return keyType.bytes() == 1;
    }

    /** Whether forward must make up for the rounding of its weights and of out, as backward follows. */
    public boolean savesResidual() {
        return has(Feature.SAVING) && !isSplit();
    }

    /** Whether forward divides by the sum of the rounded weights. Invariant bits must not show whether it saves. */
    public boolean sumsRoundedWeights() {
        return (has(Feature.SAVING) || has(Feature.BATCH_INVARIANT))
                && !format(Operand.Q).scaled();
    }

    /** That of q, k, v, out or one of their gradients. */
    public ElementFormat format(Operand operand) {
        return operand == Operand.K || operand == Operand.V
                ? new ElementFormat(keyType, isSplit() && !isQuantized(), false)
                : new ElementFormat(type, isSplit() || isQuantized(), isQuantized());
    }

    /** Whole rows of such a tensor. */
    public OperandTile tile(Operand operand, Shared origin, int rows) {
        return new OperandTile(format(operand), origin, rows, columns(operand));
    }

    /** Those of such a tile for each operand. */
    public int tileBytes(int rows, Operand... operands) {
        return Stream.of(operands)
                .mapToInt(operand -> format(operand).bytes(rows, columns(operand)))
                .sum();
    }

    public Variant withPackedHeads(int heads) {
        return new Variant(
                baseline, type, keyType, headSize, valueSize, accessBytes, heads, pageSize, features, extras, code);
    }

    /** The variant of a kernel that leaves so many parts of its gradients. */
    public Variant inParts(int parts) {
        return parts == 1 ? this : with(Feature.PARTS);
    }

    public Variant with(Feature feature) {
        Set<Feature> all = EnumSet.of(feature);
        all.addAll(features);
        return new Variant(
                baseline, type, keyType, headSize, valueSize, accessBytes, packedHeads, pageSize, all, extras, code);
    }
}
