package dev.attention4j.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.attention4j.Attention;
import dev.attention4j.AttentionException;
import dev.attention4j.DataType;
import dev.attention4j.Engine;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Layout;
import dev.attention4j.Options;
import dev.attention4j.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What each rank runs under {@code mpirun}. Its argument may name an engine, which is {@code CPU} by default. */
public final class RingChecks {
    private static final int LENGTH = 75;

    private final RingAttention ring;
    private final Options base;
    private final TokenSlice zigzag;

    private RingChecks(RingAttention ring, Engine engine) {
        this.ring = ring;
        base = Options.defaults().withEngine(engine);
        zigzag = TokenSlice.zigzag(LENGTH, ring.rank(), ring.ranks());
    }

    public static void main(String[] arguments) {
        Engine engine = arguments.length > 0 ? Engine.valueOf(arguments[0]) : Engine.CPU;
        // A rank that fails a check must end without MPI_Finalize, so that mpirun stops the others.
        OpenMpi mpi = OpenMpi.init();
        try (RingAttention world = RingAttention.open(mpi.world())) {
            var checks = new RingChecks(world, engine);
            if (world.ranks() > 1) {
                checks.allFailTogether();
            }
            checks.agreesWithOneProcess();
            MemorySegment half =
                    LibMpi.askHandle("MPI_Comm_split", MemorySegment.ofAddress(mpi.world()), world.rank() % 2, 0);
            try (RingAttention ring = RingAttention.open(half.address())) {
                var own = new RingChecks(ring, engine);
                own.check(DataType.FLOAT16, own.zigzag, own.base.withCausal(world.rank() % 2 == 0));
            }
            System.out.println("rank " + world.rank() + " passed on " + engine);
        }
        mpi.close();
    }

    private void agreesWithOneProcess() {
        DataType finest = base.engine() == Engine.TENSOR_CORE ? DataType.FLOAT16 : DataType.FLOAT32;
        check(finest, zigzag, base.withCausal(true));
        check(finest, zigzag, base.withWindow(9, 20).withSoftcap(3).withLayout(Layout.BSHD));
        check(finest, unequal(), base.withScale(-0.3));
        check(finest, unequal(), base.withCausal(true).withWindow(12, 0).withQueryOffset(-3));
        check(DataType.BFLOAT16, zigzag, base.withCausal(true).withLayout(Layout.BSHD));
    }

    /** The ranks hold the sequence backwards, in slices of various lengths; of three or more, one is empty. */
    private TokenSlice unequal() {
        long[][] cuts = {{LENGTH, 0}, {LENGTH, 70, 0}, {LENGTH, 20, 20, 0}, {LENGTH, 74, 30, 30, 0}};
        return TokenSlice.of(cuts[ring.ranks() - 1][ring.rank() + 1], cuts[ring.ranks() - 1][ring.rank()]);
    }

    private void check(DataType type, TokenSlice slice, Options options) {
        var random = new Random(1);
        int axis = options.layout() == Layout.BHSD ? 2 : 1;
        Tensor q = normal(random, type, 4, 16, axis), k = normal(random, type, 2, 16, axis);
        Tensor v = normal(random, type, 2, 24, axis), dout = normal(random, type, 4, 24, axis);
        Inputs whole = Inputs.of(q.copyAs(DataType.FLOAT32), k.copyAs(DataType.FLOAT32), v.copyAs(DataType.FLOAT32))
                .withDout(dout.copyAs(DataType.FLOAT32));
        Options reference = options.withEngine(Engine.REFERENCE);
        Gradients expected = Attention.backward(whole, reference);
        Tensor out = slice.take(dout, axis);
        Gradients actual = Gradients.of(slice.take(q, axis), slice.take(k, axis), slice.take(v, axis));

        try (RingForward forward =
                ring.forward(slice.take(q, axis), slice.take(k, axis), slice.take(v, axis), slice, options, out)) {
            forward.backward(slice.take(dout, axis), actual);
        }

        assertClose("out", out, Attention.forward(whole, reference).out(), slice, options);
        for (Gradient which : actual.present()) {
            assertClose("gradient of " + which, actual.get(which), expected.get(which), slice, options);
        }
    }

    private void allFailTogether() {
        boolean odd = ring.rank() == 1;
        Options causal = base.withCausal(true);
        assertRefused(
                () -> forward(odd ? 16 : 8, zigzag, causal), "rank 0 has q of f16[1, 1, 1, 8]", "rank 1 has q of");
        assertRefused(() -> forward(8, zigzag, base.withCausal(odd)), "rank 1 has causal true");
        assertRefused(
                () -> forward(8, zigzag, odd ? causal.withDropout(0.1, 0) : causal), "rank 1: a ring takes no dropout");
        assertRefused(() -> forward(8, zigzag, causal.withVisible((_, _, _, j) -> j < 4)), "no score or mask function");
        assertRefused(() -> forward(8, TokenSlice.of(0, 5), causal), "token 0 is held twice");
        assertRefused(() -> forward(8, odd ? TokenSlice.of(0, 0) : zigzag, causal), "is in no slice");
        Tensor x = Tensor.allocate(DataType.FLOAT16, 1, 1, zigzag.length(), 8);
        assertRefused(() -> ring.forward(x, odd ? x.slice(2, 0, 1) : x, x, zigzag, causal, x), "rank 1: ");
        try (RingForward first = forward(8, zigzag, causal);
                RingForward second = forward(8, zigzag, causal)) {
            assertRefused(() -> first.backward(odd ? x.slice(3, 0, 1) : x, Gradients.none()), "rank 1: dout must be");
            assertRefused(() -> (odd ? first : second).backward(x, Gradients.none()), "the ranks disagree");
        }
        // A fault once the keys have gone round: this out cannot be written.
        Tensor readOnly = Tensor.wrap(x.type(), x.memory().asReadOnly(), x.shape());
        assertThatThrownBy(() -> ring.forward(x, x, x, zigzag, causal, odd ? readOnly : x))
                .isInstanceOfAny(IllegalArgumentException.class, AttentionException.class)
                .hasMessageStartingWith("rank 1: ");
    }

    private RingForward forward(int size, TokenSlice slice, Options options) {
        Tensor x = Tensor.allocate(DataType.FLOAT16, 1, 1, slice.length(), size);
        return ring.forward(x, x, x, slice, options, x);
    }

    private static void assertRefused(ThrowingCallable call, String... words) {
        assertThatThrownBy(call).isInstanceOf(IllegalArgumentException.class).hasMessageContainingAll(words);
    }

    /** Allows two roundings of the largest element in 16 bits, and what float32 sums make of it otherwise. */
    private static void assertClose(String name, Tensor actual, Tensor whole, TokenSlice slice, Options options) {
        double largest = 0;
        for (float element : whole.toFloatArray()) {
            largest = Math.max(largest, Math.abs(element));
        }
        double share = actual.type() == DataType.BFLOAT16 ? 0x1p-7 : actual.type() == DataType.FLOAT16 ? 0x1p-10 : 4e-6;
        assertThat(actual.toFloatArray())
                .as("%s of %s with %s", name, slice, options)
                .containsExactly(
                        slice.take(whole, options.layout() == Layout.BHSD ? 2 : 1)
                                .toFloatArray(),
                        within((float) (share * largest)));
    }

    private static Tensor normal(Random random, DataType type, int heads, int size, int axis) {
        float[] values = new float[2 * heads * LENGTH * size];
        for (int n = 0; n < values.length; n++) {
            values[n] = (float) (1.3 * random.nextGaussian());
        }
        return Tensor.of(values, 2, heads, LENGTH, size).transpose(2, axis).copyAs(type);
    }
}
