package dev.attention4j.cli.bench;

import dev.attention4j.DataType;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Tensor;
import dev.attention4j.internal.problem.Slot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Puts together the tensors of a made-up problem, apart from its mask. */
final class MadeUpInputs {
    private final MadeUpWorkload workload;
    private final Workload.Source source;
    private final Shape shape;
    private final Keys keys;
    private final int[] keyLengths;

    MadeUpInputs(MadeUpWorkload workload, Workload.Source source) {
        this.workload = workload;
        this.source = source;
        shape = workload.shape();
        keys = workload.keys();
        keyLengths =
                workload.members().stream().mapToInt(MixedStep.Member::keys).toArray();
    }

    Inputs make() {
        int[] offsets = keys.step().map(MadeUpInputs::queryOffsets).orElse(new int[0]);
        long[] queryRows = keys.step().isPresent()
                ? new long[] {offsets[shape.batch()], shape.heads()}
                : rows(shape.batch(), shape.heads(), shape.length());
        Inputs inputs = withKeys(source.make(Slot.Q, workload.type(), append(queryRows, shape.headSize())));
        inputs = keys.isPaged() ? inputs.withPageTable(scatteredPages()) : inputs;
        inputs = keys.isPaged() || keys.step().isPresent() ? inputs.withKvLengths(Tensor.of(keyLengths)) : inputs;
        inputs = keys.step().isPresent() ? inputs.withOffsets(Tensor.of(offsets)) : inputs;
        return workload.pass() == TimedPass.FORWARD
                ? inputs
                : inputs.withDout(source.make(Slot.DOUT, workload.type(), append(queryRows, workload.valueSize())));
    }

    private Inputs withKeys(Tensor q) {
        long[] rows = keys.isPaged()
                ? rows(pageCount(), shape.kvHeads(), keys.pageSize())
                : rows(shape.batch(), shape.kvHeads(), shape.kvLength());
        Tensor k = source.make(Slot.K, workload.keyType(), append(rows, shape.headSize()));
        Inputs inputs = keys.valueSize().isPresent()
                ? Inputs.latent(q, k, workload.valueSize())
                : Inputs.of(q, k, source.make(Slot.V, workload.keyType(), k.shape()));
        if (!keys.isQuantized()) {
            return inputs;
        }
        long[] scales = switch (keys.scales()) {
            case TENSOR -> rows(1, 1, 1);
            case HEAD -> rows(1, shape.kvHeads(), 1);
            case TOKEN -> rows;
        };
        return inputs.withScales(
                source.make(Slot.K_SCALE, DataType.FLOAT32, scales),
                source.make(Slot.V_SCALE, DataType.FLOAT32, scales));
    }

    /** A cache that has been in use has its pages in no order. */
    private Tensor scatteredPages() {
        List<Integer> pages =
                new ArrayList<>(IntStream.range(0, pageCount()).boxed().toList());
        Collections.shuffle(pages, new Random(1));
        Iterator<Integer> next = pages.iterator();
        int width = Math.ceilDiv(shape.kvLength(), keys.pageSize());
        int[] table = new int[Math.multiplyExact(shape.batch(), width)];
        Arrays.setAll(table, n -> (long) (n % width) * keys.pageSize() < keyLengths[n / width] ? next.next() : -1);
        return Tensor.of(table, shape.batch(), width);
    }

    private int pageCount() {
        return Math.toIntExact(IntStream.of(keyLengths)
                .mapToLong(length -> Math.ceilDiv(length, keys.pageSize()))
                .sum());
    }

    private long[] rows(long batch, long heads, long length) {
        return workload.options().layout() == Layout.BHSD
                ? new long[] {batch, heads, length}
                : new long[] {batch, length, heads};
    }

    private static int[] queryOffsets(MixedStep step) {
        int[] offsets = IntStream.concat(
                        IntStream.of(0), step.members().stream().mapToInt(MixedStep.Member::queries))
                .toArray();
        Arrays.parallelPrefix(offsets, Integer::sum);
        return offsets;
    }

    private static long[] append(long[] rows, long size) {
        long[] shape = Arrays.copyOf(rows, rows.length + 1);
        shape[rows.length] = size;
        return shape;
    }
}
