package dev.attention4j.bench;

import dev.attention4j.Attention;
import dev.attention4j.DataType;
import dev.attention4j.Gradients;
import dev.attention4j.Inputs;
import dev.attention4j.Options;
import dev.attention4j.PreparedAttention;
import dev.attention4j.internal.check.Sampler;

/** One step of decoding, uploaded and ready to be run many times. */
record PreparedForward(Inputs inputs, Options options, PreparedAttention call) {
    private static final int HEAD_SIZE = 128;
    private static final int GROUP = 4;

    /** Prepares one query in each head, with four heads to a key head. */
    static PreparedForward of(Options options, DataType type, int keyHeads, int keys) {
        Inputs inputs = Inputs.of(
                Fixtures.random(1, type, 1, (long) GROUP * keyHeads, 1, HEAD_SIZE),
                Fixtures.random(2, type, 1, keyHeads, keys, HEAD_SIZE),
                Fixtures.random(3, type, 1, keyHeads, keys, HEAD_SIZE));
        PreparedAttention call = Attention.prepare(inputs, options);
        call.upload(inputs);
        return new PreparedForward(inputs, options, call);
    }

    void checkAndClose() {
        try (call) {
            call.forward();
            Fixtures.requireRight(Sampler.check(inputs, options, call.download(), Gradients.none()));
        }
    }
}
