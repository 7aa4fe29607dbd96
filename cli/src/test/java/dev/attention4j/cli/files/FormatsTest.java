package dev.attention4j.cli.files;

import static dev.attention4j.cli.files.Samples.dictionary;
import static dev.attention4j.cli.files.Samples.elements;
import static dev.attention4j.cli.files.Samples.join;
import static dev.attention4j.cli.files.Samples.npy;
import static dev.attention4j.cli.files.Samples.npz;
import static dev.attention4j.cli.files.Samples.safetensors;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import dev.attention4j.DataType;
import dev.attention4j.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class FormatsTest {
    private static final double[] VALUES = {1, -2, 3, -4, 5, -6};
    private static final byte[] F32 = elements("<f4", VALUES);
    private static final byte[] PLAIN = npy("<f4", "2, 3", VALUES);

    @TempDir
    Path folder;

    static Stream<Arguments> formsOfOneMatrix() {
        double[] byColumn = {1, -4, -2, 5, 3, -6};
        String listing = "'q':{'data_offsets':[3,27],'shape':[2,3],'dtype':'F32'}";
        return Stream.of(
                argumentSet("npy 1", PLAIN),
                argumentSet("npy 2", npy(2, dictionary("<f4", false, "2, 3"), F32)),
                argumentSet("npy 3", npy(3, dictionary("<f4", false, "2, 3"), F32)),
                argumentSet("Python 2", npy(1, dictionary("<f4", false, "2L, 3L"), F32)),
                argumentSet(
                        "other writers", npy(1, "{\"shape\":(2,3,),\"fortran_order\":False,\"descr\":\"=f4\"}", F32)),
                argumentSet("Fortran order", npy(1, dictionary("<f4", true, "2, 3"), elements("<f4", byColumn))),
                argumentSet("big-endian f16", npy(">f2", "2, 3", VALUES)),
                argumentSet("big-endian f32", npy(">f4", "2, 3", VALUES)),
                argumentSet(
                        "big-endian Fortran f64", npy(1, dictionary(">f8", true, "2, 3"), elements(">f8", byColumn))),
                argumentSet("big-endian int16", npy(">i2", "2, 3", VALUES)),
                argumentSet("int8", npy("|i1", "2, 3", VALUES)),
                argumentSet("compressed npz", npz(Map.of("q", PLAIN))),
                argumentSet("stored Zip64 npz", Samples.zip64("q.npy", PLAIN)),
                argumentSet("a zipped folder", npz(Map.of("data/q.npy", PLAIN, "__MACOSX/data/._q.npy", F32))),
                argumentSet("unaligned safetensors", safetensors("{" + listing + "}", join(new byte[3], F32))),
                argumentSet(
                        "safetensors with metadata and padding",
                        safetensors(
                                "{" + listing + ",'__metadata__':{'é':'x','n':[1]}}   \0",
                                join(new byte[3], F32, new byte[5]))));
    }

    @ParameterizedTest
    @MethodSource("formsOfOneMatrix")
    void readsEachFormWhateverTheFileIsCalled(byte[] bytes) {
        Tensor tensor = only(Path.of(Samples.save(folder.resolve("some data.bin"), bytes)));

        assertThat(tensor.shape()).containsExactly(2, 3);
        assertThat(tensor.toFloatArray()).containsExactly(1, -2, 3, -4, 5, -6);
    }

    @ParameterizedTest
    @CsvSource({"|u1, 200", ">u2, 40000", "<u4, 3000000000", ">u8, 5000000000"})
    void keepsUnsignedValuesPositive(String descr, double value) {
        Path file = Path.of(Samples.save(folder.resolve("n.npy"), npy(descr, "", value)));

        assertThat(only(file).get()).isEqualTo((float) value);
    }

    @Test
    void mapsAFileOfMoreThanFourGigabytes() throws IOException {
        long elements = (5L << 30) / Float.BYTES;
        byte[] header = safetensors(
                "{'k':{'dtype':'F32','shape':[" + elements + "],'data_offsets':[0," + elements * Float.BYTES + "]}}",
                new byte[0]);
        Path sparse = Files.write(folder.resolve("large.safetensors"), header);
        try (var channel = FileChannel.open(sparse, WRITE)) {
            channel.write(ByteBuffer.wrap(elements("<f4", 7)), header.length + (elements - 1) * Float.BYTES);
        }

        Tensor tensor = only(sparse);

        assertThat(tensor.memory().isMapped()).isTrue();
        assertThat(tensor.get(elements - 1)).isEqualTo(7);
    }

    @ParameterizedTest
    @EnumSource
    void readsBackWhatItWrote(Format format) {
        float[] values = new float[70_000];
        for (int n = 0; n < values.length; n++) {
            values[n] = n % 251 - 125;
        }
        Tensor written = Tensor.of(values, 100, 700).copyAs(DataType.BFLOAT16).transpose(0, 1);
        Path file = folder.resolve("out" + format);

        format.write(file, new LinkedHashMap<>(Map.of("out", written)));

        assertThat(only(file).type()).isEqualTo(format == Format.SAFETENSORS ? DataType.BFLOAT16 : DataType.FLOAT32);
        assertThat(only(file).shape()).containsExactly(700, 100);
        assertThat(Arrays.equals(only(file).toFloatArray(), written.toFloatArray()))
                .isTrue();
    }

    @Test
    void writesSafetensorsAlignedAndWithNoGaps() {
        var tensors = new LinkedHashMap<String, Tensor>();
        tensors.put("out", Tensor.of(new float[] {1}).copyAs(DataType.FLOAT16));
        tensors.put("lse", Tensor.of(new float[] {2}));
        Path file = folder.resolve("out.safetensors");

        Format.SAFETENSORS.write(file, tensors);

        String header = "{'lse':{'dtype':'F32','shape':[1],'data_offsets':[0,4]},"
                + "'out':{'dtype':'F16','shape':[1],'data_offsets':[4,6]}} ";
        assertThat(header.length() % 8).isZero();
        assertThat(file).hasBinaryContent(safetensors(header, join(elements("<f4", 2), elements("<f2", 1))));
    }

    @Test
    void writesOneAxisAsAPythonTuple() {
        Path file = folder.resolve("out.npy");

        Format.NPY.write(file, new LinkedHashMap<>(Map.of("out", Tensor.of(new float[] {1, 2}))));

        String padded = String.format("%-117s\n", dictionary("<f4", false, "2,").strip());
        assertThat(file).hasBinaryContent(npy(1, padded, elements("<f4", 1, 2)));
    }

    private static Tensor only(Path file) {
        var entries = TensorFile.open(file).entries();
        assertThat(entries).hasSize(1);
        return entries.getFirst().read(StoredTensor::toTensor);
    }
}
