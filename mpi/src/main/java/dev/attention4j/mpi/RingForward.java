package dev.attention4j.mpi;

import static dev.attention4j.DataType.FLOAT32;

import dev.attention4j.Attention;
import dev.attention4j.DeviceArena;
import dev.attention4j.DeviceStream;
import dev.attention4j.Gradient;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.Result;
import dev.attention4j.Tensor;
import dev.attention4j.mpi.RankRing.Passage;
import dev.attention4j.mpi.TokenSlice.Run;
import java.util.List;

/** A rank's part in a forward pass of {@link RingAttention}, kept for backward. */
public final class RingForward implements AutoCloseable {
    private final RankRing ring;

    /** Tells it from the ring's other forwards, and is the same on all ranks. */
    private final long number;

    private RingJob job;
    private List<TokenSlice> slices;
    private DeviceArena arena;
    private RunBuffer queries;
    private RunBuffer keys;
    private RunBuffer totalOut;
    private RunBuffer totalLse;

    RingForward(RankRing ring) {
        this.ring = ring;
        number = ring.forwards + 1;
    }

    /**
     * Writes those of dq, dk and dv that are present, for this rank's tokens. All ranks must call it, as they did
     * forward.
     *
     * @param dout the gradient of the loss by this rank's {@code out}
     */
    public void backward(Tensor dout, Gradients into) {
        var consensus = new Consensus(ring);
        consensus.agree(() -> {
            check(dout, into);
            return List.of("the backward of forward " + number);
        });
        try (var pass = new BackwardTrip()) {
            consensus.attempt(() -> pass.prepare(dout));
            consensus.meet();
            pass.run(consensus);
            consensus.attempt(() -> pass.store(into));
            consensus.meet();
        }
    }

    /** Frees its memory, and waits for no other rank. A second call does nothing. */
    @Override
    public void close() {
        if (arena != null) {
            arena.close();
            arena = null;
        }
    }

    void run(Tensor q, Tensor k, Tensor v, TokenSlice slice, Options options, Tensor out) {
        var consensus = new Consensus(ring);
        consensus.agree(() -> {
            job = new RingJob(q, k, v, slice, options);
            job.requireLike("out", out, job.out);
            return job.terms();
        });
        ring.forwards = number;
        slices =
                consensus.share(slice::toString).stream().map(TokenSlice::parse).toList();
        TokenSlice.requireWhole(slices);
        try (var pass = new ForwardTrip()) {
            consensus.attempt(() -> {
                keep(q, k, v);
                pass.prepare();
            });
            consensus.meet();
            pass.run(consensus);
            consensus.attempt(() -> totalOut.store(slice, 0, out));
            consensus.meet();
        }
    }

    private void keep(Tensor q, Tensor k, Tensor v) {
        job.options.stream().ifPresent(DeviceStream::synchronize);
        long tokens = job.slice.length();
        arena = openArena();
        queries = job.buffer(arena::allocate, job.type, tokens, job.q);
        keys = job.buffer(arena::allocatePinned, job.type, tokens, job.k, job.v);
        totalOut = job.buffer(arena::allocate, FLOAT32, tokens, job.out);
        totalLse = job.buffer(arena::allocate, FLOAT32, tokens, job.lse);
        queries.load(job.slice, 0, q);
        keys.load(job.slice, 0, k);
        keys.load(job.slice, 1, v);
        totalLse.flat().copyFrom(Tensor.of(new float[] {Float.NEGATIVE_INFINITY}));
    }

    private void check(Tensor dout, Gradients into) {
        if (arena == null) {
            throw new IllegalStateException("this forward is closed");
        }
        job.requireLike("dout", dout, job.out);
        for (Gradient which : into.present()) {
            switch (which) {
                case Q -> job.requireLike("dq", into.get(which), job.q);
                case K -> job.requireLike("dk", into.get(which), job.k);
                case V -> job.requireLike("dv", into.get(which), job.v);
                default -> throw new IllegalArgumentException("a ring has no gradient of " + which);
            }
        }
    }

    private DeviceArena openArena() {
        return DeviceArena.open(job.options.device().orElseThrow());
    }

    private Result total(Run run) {
        return new Result(totalOut.view(run, 0), totalLse.view(run, 0));
    }

    /** A pass, with memory that lasts only as long as it does. */
    private abstract class Trip implements AutoCloseable {
        DeviceArena scratch;
        Circuit circuit;

        final void begin() {
            scratch = openArena();
            circuit = new Circuit(ring, job, slices, keys, scratch);
        }

        @Override
        public final void close() {
            if (scratch != null) {
                scratch.close();
            }
        }
    }

    /** Merges the result over each run of keys into the total. */
    private final class ForwardTrip extends Trip {
        private RunBuffer q;
        private RunBuffer out;
        private RunBuffer lse;

        void prepare() {
            begin();
            q = queries;
            if (job.forwardType() != job.type) {
                q = circuit.forQueries(job.forwardType(), job.q);
                q.flat().copyFrom(queries.flat());
            }
            out = circuit.forQueries(job.forwardType(), job.out);
            lse = circuit.forQueries(FLOAT32, job.lse);
        }

        void run(Consensus consensus) {
            for (int n = 0; n < ring.size; n++) {
                int step = n;
                circuit.step(step, consensus, List.of(), (rows, columns) -> {
                    var part = new Result(out.view(rows, 0), lse.view(rows, 0));
                    Attention.forward(
                            circuit.inputs(q.view(rows, 0), step, columns), circuit.options(rows, columns), part);
                    Attention.merge(List.of(total(rows), part), total(rows), circuit.stream);
                });
            }
        }
    }

    /**
     * Sums gradients in f32 on the host. Those of the keys follow them round the ring one step behind, and end at home.
     */
    private final class BackwardTrip extends Trip {
        private RunBuffer dout;
        private RunBuffer dq;
        private RunBuffer dkv;
        private RunBuffer dqSums;

        /** This rank's terms for the keys that are here. */
        private RunBuffer terms;

        private RunBuffer outgoing;
        private RunBuffer incoming;
        private Tensor widened;

        void prepare(Tensor given) {
            job.options.stream().ifPresent(DeviceStream::synchronize);
            begin();
            dout = circuit.forQueries(job.type, job.out);
            dout.load(job.slice, 0, given);
            dq = circuit.forQueries(job.type, job.q);
            dkv = circuit.forAnyKeys(scratch::allocate, job.type);
            dqSums = job.buffer(scratch::allocatePinned, FLOAT32, job.slice.length(), job.q);
            terms = circuit.forAnyKeys(scratch::allocatePinned, FLOAT32);
            outgoing = circuit.forAnyKeys(scratch::allocatePinned, FLOAT32);
            incoming = circuit.forAnyKeys(scratch::allocatePinned, FLOAT32);
            widened = scratch.allocatePinned(
                    FLOAT32, Math.max(dq.flat().elements(), dkv.flat().elements()));
        }

        void run(Consensus consensus) {
            for (int n = 0; n < ring.size; n++) {
                int step = n;
                TokenSlice here = circuit.sliceAt(step);
                RunBuffer.bytes(terms.all(here)).fill((byte) 0);
                List<Passage> sums = step == 0 ? List.of() : List.of(circuit.passage(step - 1, outgoing, incoming));
                circuit.step(step, consensus, sums, (rows, columns) -> differentiate(step, rows, columns));
                RunBuffer.add(terms.all(here), incoming.all(here));
                RunBuffer sent = outgoing;
                outgoing = incoming;
                incoming = sent;
            }
            ring.passWhile(List.of(circuit.passage(ring.size - 1, outgoing, incoming)), () -> {});
        }

        void store(Gradients into) {
            for (Gradient which : into.present()) {
                (which == Gradient.Q ? dqSums : incoming)
                        .store(job.slice, which == Gradient.V ? 1 : 0, into.get(which));
            }
        }

        private void differentiate(int step, Run rows, Run columns) {
            Inputs inputs = circuit.inputs(queries.view(rows, 0), step, columns)
                    .withDout(dout.view(rows, 0))
                    .withTotal(total(rows));
            var parts = Gradients.of(dq.view(rows, 0), dkv.view(columns, 0), dkv.view(columns, 1));
            Attention.backward(inputs, circuit.options(rows, columns), parts);
            add(dq.all(rows), dqSums.all(rows));
            add(dkv.all(columns), terms.all(columns));
        }

        private void add(Tensor part, Tensor sums) {
            Tensor floats = widened.slice(0, 0, part.elements());
            circuit.stream.copy(part, floats);
            circuit.stream.synchronize();
            RunBuffer.add(floats, sums);
        }
    }
}
