package dev.attention4j;

import java.util.Arrays;
import java.util.Optional;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** An arena and a stream on the device that {@link DeviceContract} tests, and the means to put calls there. */
abstract class DeviceFixture extends EngineFixture {
    DeviceArena arena;
    DeviceStream stream;

    /** Returns the {@link Device#id}. */
    abstract String deviceId();

    @BeforeEach
    void open() {
        arena = newArena();
        stream = arena.newStream();
    }

    @AfterEach
    void close() {
        arena.close();
    }

    @Override
    protected Options where(Options options) {
        return options.withEngine(arena.device().engine()).withStream(stream);
    }

    final DeviceArena newArena() {
        return new DeviceArena(planner(), Optional.of(deviceId()));
    }

    final Calls calls() {
        return new Calls(planner());
    }

    /** Returns these inputs with every tensor copied to the device, lengths and tables too. */
    final Inputs onDevice(Inputs host) {
        Inputs inputs = host.withTensors(arena.copyOf(host.q()), arena.copyOf(host.k()), arena.copyOf(host.v()));
        inputs = moved(inputs, host.bias(), Inputs::withBias);
        inputs = moved(inputs, host.sinks(), Inputs::withSinks);
        inputs = moved(inputs, host.alibiSlopes(), Inputs::withAlibiSlopes);
        inputs = moved(inputs, host.kvLengths(), Inputs::withKvLengths);
        inputs = moved(inputs, host.pageTable(), Inputs::withPageTable);
        inputs = moved(inputs, host.dout(), Inputs::withDout);
        inputs = moved(inputs, host.qOffsets(), Inputs::withOffsets);
        return moved(
                inputs,
                host.kvOffsets(),
                (all, keys) -> all.withOffsets(all.qOffsets().orElseThrow(), keys));
    }

    /** Returns a result on the device for inputs whose values are as wide as their queries. */
    final Result resultFor(Inputs inputs) {
        long[] shape = inputs.q().shape();
        return new Result(
                arena.allocate(inputs.q().type(), shape),
                arena.allocate(DataType.FLOAT32, Arrays.copyOf(shape, shape.length - 1)));
    }

    final Gradients gradientsFor(Inputs inputs) {
        return Gradients.of(arena.copyOf(inputs.q()), arena.copyOf(inputs.k()), arena.copyOf(inputs.v()));
    }

    /** Waits, and judges outputs that lie on the device. */
    final void assertRightOnDevice(Inputs host, Options options, Result result, Gradients gradients) {
        Gradients fetched = Gradients.none();
        for (Gradient gradient : gradients.present()) {
            fetched = fetched.with(gradient, fetch(gradients.get(gradient)));
        }
        assertRight(host, options, new Result(fetch(result.out()), fetch(result.lse())), fetched);
    }

    static Tensor fetch(Tensor tensor) {
        return tensor.copyAs(tensor.type());
    }

    /** Returns small whole numbers, which every type holds exactly. */
    static Tensor counting(DataType type, long... shape) {
        float[] values = new float[(int) Tensor.placeholder(type, shape).elements()];
        for (int n = 0; n < values.length; n++) {
            values[n] = n % 7 == 3 ? 0 : n % 251;
        }
        return Tensor.of(values, shape).copyAs(type);
    }

    private Inputs moved(Inputs inputs, Optional<Tensor> tensor, BiFunction<Inputs, Tensor, Inputs> with) {
        return tensor.map(given -> with.apply(inputs, arena.copyOf(given))).orElse(inputs);
    }
}
